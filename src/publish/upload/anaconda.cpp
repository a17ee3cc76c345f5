#include <algorithm>
#include <set>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/io/log.hpp"
#include "base/net/http.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "packaging/distribution_name.hpp"
#include "publish/nightly_order.hpp"
#include "publish/upload/upload.hpp"

namespace wheelyard::publish {
namespace {

// A file, described as Anaconda's API describes it.
struct Distribution {
  fs::path path;
  std::string package;
  std::string version;
  std::string basename;
  std::string type;
  uint64_t size = 0;
  std::string sha256;
  std::string md5;  // raw
  Json about;
  Json attrs;
  std::vector<Json> depends;
  bool lacks_label = false;
};

Json conda_dependency(const std::string& spec) {
  const std::string name = conda_spec_name(spec);
  std::string range(trim(spec.substr(name.size())));
  Json specs = Json::array();
  if (range.ends_with('*')) range.pop_back();
  if (!range.empty()) {
    const size_t length = std::min(range.find_first_not_of("<>=!~"), range.size());
    specs.push_back(Json::array({length == 0 ? "==" : range.substr(0, length), range.substr(length)}));
  }
  return {{"name", name}, {"specs", specs}};
}

Distribution distribution_of(const CondaPackage& package) {
  Distribution file{package.path, package.name, package.version, package.key(),
                    "conda",      package.size, package.sha256,  package.md5};
  file.about = parse_json(package.about_json, "info/about.json");
  if (!file.about.is_object()) file.about = Json::object();
  file.attrs = parse_json(package.index_json, "info/index.json");
  const Json arch = file.attrs.value("arch", Json());
  const Json platform = file.attrs.value("platform", Json());
  const Json system = platform == "osx" ? Json("darwin") : platform == "win" ? Json("win32") : platform;
  const auto spelled = [](const Json& value) { return value.is_string() ? value.get<std::string>() : "None"; };
  file.attrs.update({{"operatingsystem", system},
                     {"machine", arch},
                     {"target-triplet", spelled(arch) + "-any-" + spelled(system)},
                     {"has_prefix", package.has_prefix}});
  file.attrs.erase("name");
  file.attrs.erase("version");
  file.depends = mapped(package.depends, conda_dependency);
  return file;
}

Distribution distribution_of(const WheelFile& wheel) {
  const IndexFile& entry = wheel.entry;
  const packaging::WheelName& name = entry.wheel;
  Distribution file{wheel.path,
                    name.project(),
                    name.version.to_string(),
                    entry.name,
                    "pypi",
                    entry.size,
                    entry.sha256,
                    digest_of(InputFile(wheel.path), Hasher::Kind::md5)};
  const auto metadata = packaging::Metadata::parse(wheel.metadata);
  file.about = {{"summary", metadata.get("Summary").value_or("")},
                {"license", metadata.get("License-Expression").value_or("")}};
  file.attrs = {{"build_no", name.build.empty() ? Json(0) : Json(name.build)},
                {"python_version", join(name.pythons, ".")},
                {"abi", name.abis == Strings{"none"} ? Json() : Json(join(name.abis, "."))},
                {"packagetype", "bdist_wheel"}};
  if (entry.is_sdist()) file.attrs = {{"packagetype", "sdist"}, {"python_version", "source"}};
  for (const auto& requirement : *entry.requirements) {
    Json specs = Json::array();
    for (const auto& clause : requirement.specifiers.clauses) specs.push_back(Json::array({clause.op, clause.operand}));
    if (!requirement.marker) file.depends.push_back({{"name", requirement.project()}, {"specs", specs}});
  }
  return file;
}

class AnacondaApi {
 public:
  explicit AnacondaApi(const std::string& destination)
      : api_(service_url(get_env("WHEELYARD_ANACONDA_URL").value_or("https://api.anaconda.org")).to_string()),
        token_(trim(get_env("ANACONDA_API_TOKEN").value_or(get_env("BINSTAR_API_TOKEN").value_or("")))) {
    if (!api_.ends_with('/')) api_ += '/';
    add_secret(token_);
    Strings parts = split(destination.substr(std::string_view("anaconda://").size()), '/');
    if (!parts.empty() && parts.back().empty()) parts.pop_back();
    const auto is_word = [](const std::string& part) {
      return !part.empty() && part[0] != '.' && percent_encode(part) == part;
    };
    if (parts.empty() || parts.size() > 2 || !std::ranges::all_of(parts, is_word)) {
      throw UsageError("'" + redact_url(destination) + "' is not a channel's address",
                       "write anaconda://OWNER or anaconda://OWNER/LABEL");
    }
    owner_ = parts[0];
    label_ = parts.size() == 2 ? parts[1] : "main";
  }

  void require_token() const {
    if (token_.empty()) throw Error("there is no token for " + api_, "set ANACONDA_API_TOKEN");
  }

  Outcome compare_with_server(Distribution& file) const {
    Outcome outcome{file.basename, file.size, file.sha256};
    const auto there = call("GET", "dist/" + path_of(file), std::nullopt, 404);
    if (!there) return outcome;
    outcome.status = Outcome::Status::present;
    if (there->value("sha256", Json()) != file.sha256 && there->value("md5", Json()) != to_hex(file.md5)) {
      mark_taken(outcome, "is already there with other content");
    } else {
      file.lacks_label = !contains(there->value("labels", Json::array()), Json(label_));
    }
    return outcome;
  }

  // Of the files of the same package and kind that have this label.
  Strings published_versions(const Distribution& file) const {
    const auto package = call("GET", "package/" + owner_ + "/" + percent_encode(file.package), std::nullopt, 404);
    Strings versions;
    for (const Json& other : package.value_or(Json::object()).value("files", Json::array())) {
      if (other.is_object() && is_index_file_name(text_field(other, "basename")) == (file.type == "pypi") &&
          contains(other.value("labels", Json::array()), Json(label_))) {
        versions.push_back(text_field(other, "version"));
      }
    }
    return versions;
  }

  void add_label(const Distribution& file) const {
    call("POST", "channels/" + owner_ + "/" + label_,
         Json{{"package", file.package}, {"version", file.version}, {"basename", file.basename}});
  }

  void upload(Distribution& file, bool replaces, console::Progress& progress) const {
    make_release(file);
    if (replaces) call("DELETE", "dist/" + path_of(file), std::nullopt, 404);
    const auto staged = call("POST", "stage/" + path_of(file),
                             Json{{"distribution_type", file.type},
                                  {"description", ""},
                                  {"attrs", file.attrs},
                                  {"dependencies", {{"depends", file.depends}}},
                                  {"channels", Strings{label_}},
                                  {"sha256", file.sha256}},
                             409);
    if (staged) {
      send_content(file, *staged, progress);
      if (call("POST", "commit/" + path_of(file), Json{{"dist_id", staged->value("dist_id", Json())}}, 409)) return;
    }
    // The name is taken, possibly by this upload, if its reply was lost and it was retried.
    if (compare_with_server(file).status != Outcome::Status::present) {
      throw audit::SettingError(
          "cannot upload " + file.basename + ": the name is taken",
          {"run the command again, or replace it with ", audit::Setting::on_existing, " overwrite"});
    }
  }

 private:
  std::string path_of(const Distribution& file) const {
    return owner_ + "/" + percent_encode(file.package) + "/" + percent_encode(file.version) + "/" +
           percent_encode(file.basename, "/");
  }

  // Returns nothing if the status is `tolerated`.
  std::optional<Json> call(const std::string& method, const std::string& path, const std::optional<Json>& payload,
                           int tolerated = 0) const {
    const MemorySource body(payload ? dump_json(*payload, -1) : "");
    http::Request request{.method = method, .url = api_ + path, .headers = {{"Accept", "application/json"}}};
    if (!token_.empty()) request.headers.emplace_back("Authorization", "token " + token_);
    if (payload) {
      request.headers.emplace_back("Content-Type", "application/json");
      request.body = &body;
    }
    http::Response response = http::send(request);
    if (response.status == tolerated) return std::nullopt;
    if (!response.ok()) {
      response.body = mask_secrets(response.body);
      const bool denied = response.status == 401 || response.status == 403;
      throw response.failure("cannot publish to Anaconda",
                             denied ? "check ANACONDA_API_TOKEN, and that it may write to " + owner_ : "");
    }
    Json answer = json_or_null(response.body);
    return answer.is_object() ? std::move(answer) : Json::object();
  }

  // Creates the package and the release if they are missing. A 409 means that another publisher has just done so.
  void make_release(const Distribution& file) const {
    const auto about = [&](const char* name) { return file.about.value(name, Json()); };
    const std::string package = owner_ + "/" + percent_encode(file.package);
    if (!call("GET", "package/" + package, std::nullopt, 404)) {
      const Json license = {
          {"name", about("license")}, {"url", about("license_url")}, {"family", about("license_family")}};
      const Json attrs = {{"summary", file.about.value("summary", Json(""))},
                          {"package_types", Strings{file.type}},
                          {"license", license}};
      call("POST", "package/" + package, Json{{"public", true}, {"publish", false}, {"public_attrs", attrs}}, 409);
    }
    const std::string release = "release/" + package + "/" + percent_encode(file.version);
    if (!call("GET", release, std::nullopt, 404)) {
      call("POST", release,
           Json{{"requirements", Json::array()},
                {"announce", nullptr},
                {"description", file.about.value("description", Json(""))},
                {"summary", file.about.value("summary", Json(""))},
                {"home_page", about("home")},
                {"license", about("license")}},
           409);
    }
  }

  // The content goes to a storage server that the API names. That server gets a signed form, and never the token.
  static void send_content(const Distribution& file, const Json& staged, console::Progress& progress) {
    const Json url = staged.value("post_url", Json());
    const Json fields = staged.value("form_data", Json());
    if (!url.is_string() || !fields.is_object())
      throw Error("cannot upload " + file.basename + ": the service named no place for it");
    http::Form form{.file_field = "file", .file_name = file.basename};
    for (const auto& [name, value] : fields.items()) {
      if (name != "Content-Length" && name != "Content-MD5")
        form.fields.emplace_back(name, value.is_string() ? value.get<std::string>() : value.dump());
    }
    form.fields.emplace_back("Content-Length", std::to_string(file.size));
    form.fields.emplace_back("Content-MD5", to_base64(file.md5));
    const InputFile content(file.path);
    const http::Response response = http::send({.method = "POST",
                                                .url = service_url(url).to_string(),
                                                .body = &content,
                                                .form = &form,
                                                .progress = [&](uint64_t bytes) { progress.advance(bytes); }});
    if (!response.ok()) throw response.failure("cannot upload " + file.basename);
  }

  std::string api_;
  std::string token_;
  std::string owner_;
  std::string label_;
};

}  // namespace

PublishResult upload_to_anaconda(const std::vector<WheelFile>& wheels, const std::vector<CondaPackage>& packages,
                                 const std::string& destination, const PublishOptions& options) {
  const AnacondaApi api(destination);
  if (!options.dry_run) api.require_token();
  std::vector<Distribution> files = mapped(upload_order(wheels), [&](size_t i) { return distribution_of(wheels[i]); });
  for (const std::vector<size_t>& level : conda_levels(packages)) {
    for (const size_t i : level) files.push_back(distribution_of(packages[i]));
  }

  PublishResult result{mapped(files, [&](Distribution& file) { return api.compare_with_server(file); })};
  for (Outcome& file : result.files) {
    if (!options.keeps_published_sdists || file.status != Outcome::Status::skipped ||
        !file.name.ends_with(packaging::sdist_suffix))
      continue;
    file = {file.name, file.size, file.sha256, Outcome::Status::present};
    result.warnings.push_back("the earlier " + file.name + " stays, because an sdist cannot have a build tag");
  }
  settle_taken(result.files, options.on_existing,
               {"publish a new version or build, or choose ", audit::Setting::on_existing, " skip or overwrite"});
  std::set<std::string> compared;
  for (const Distribution& file : files) {
    if (file.version.find("dev") != std::string::npos &&
        compared.insert(file.type + " " + file.package + " " + file.version).second) {
      warn_if_below_release(result.warnings, file.package, file.version, api.published_versions(file));
    }
  }
  if (options.dry_run) return result;
  console::Progress progress("Uploading", result.bytes_to_upload());
  for (size_t i = 0; i < files.size(); ++i) {
    if (result.files[i].uploads()) api.upload(files[i], result.files[i].status == Outcome::Status::replaced, progress);
    if (files[i].lacks_label) api.add_label(files[i]);
  }
  return result;
}

}  // namespace wheelyard::publish
