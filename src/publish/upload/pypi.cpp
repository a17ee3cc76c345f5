#include <fmt/core.h>

#include <algorithm>

#include "base/io/console.hpp"
#include "base/io/log.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "ci_host/ci_host.hpp"
#include "publish/index/plans.hpp"
#include "publish/upload/attestations.hpp"
#include "publish/upload/pypi_metadata.hpp"
#include "publish/upload/pypi_rules.hpp"
#include "publish/upload/upload.hpp"

namespace wheelyard::publish {
namespace {

// Sends the request and returns one field of its answer. parse_json is not used, because its errors quote the text.
std::string token_field(const http::Request& request, const char* name) {
  const std::string action = "trusted publishing failed";
  const http::Response response = http::send(request);
  if (!response.ok()) {
    throw response.failure(action,
                           "the project's trusted publisher must name this repository, workflow file and environment, "
                           "and the job must not be in a reusable workflow");
  }
  const Json answer = json_or_null(response.body);
  if (!answer.is_object() || !answer.contains(name) || !answer[name].is_string()) {
    throw Error(fmt::format("{}: the answer of {} has no '{}'", action, redact_url(response.url), name));
  }
  return answer[name];
}

// Exchanges the CI job's OpenID Connect token for a short-lived upload token.
std::string mint_token(const Url& server, const ci_host::IdentityRequest& identity) {
  const std::string audience = token_field({.url = server.origin() + "/_/oidc/audience"}, "audience");
  const std::string proof = token_field(
      {.url = identity.url + (contains(identity.url, '?') ? "&" : "?") + "audience=" + percent_encode(audience),
       .headers = {{"Authorization", "bearer " + identity.bearer_token}}},
      "value");
  add_secret(proof);
  const MemorySource body(dump_json({{"token", proof}}, -1));
  return token_field({.method = "POST",
                      .url = server.origin() + "/_/oidc/mint-token",
                      .headers = {{"Content-Type", "application/json"}},
                      .body = &body},
                     "token");
}

class PypiUpload {
 public:
  PypiUpload(const std::vector<WheelFile>& wheels, const std::string& upload_url, const PublishOptions& options)
      : wheels_(wheels),
        options_(options),
        server_(service_url(upload_url)),
        index_(service_url(options.index_url.empty() ? simple_index_url(server_.to_string()) : options.index_url)),
        is_warehouse_(server_.path == "/legacy/" || server_.path == "/legacy") {
    if (!index_.path.ends_with('/')) index_.path += '/';
  }

  PublishResult run() {
    check_rules();
    const Files entries = mapped(wheels_, &WheelFile::entry);
    result_ =
        plan_addition([&](const std::string& project) { return published_files(project); }, entries, {},
                      {.on_existing = options_.on_existing, .keeps_published_sdists = options_.keeps_published_sdists});
    for (const std::string& name : files_without_hash_)
      result_.warnings.push_back(name + " is there, but the server gives no SHA-256 to compare");
    if (!unreadable_projects_.empty()) {
      result_.warnings.push_back(
          fmt::format("{} does not let this login read the files of {}, so pins on those are not checked", index_.host,
                      join(unreadable_projects_, ", ")));
    }
    check_release_ages();
    check_classifiers();
    const std::vector<size_t> order = doubtful_first(upload_order(wheels_));
    read_attestations();
    if (options_.attest && (!options_.dry_run || !options_.signing_folder.empty())) sign();
    if (options_.dry_run) return result_;

    console::Progress progress("Uploading", result_.bytes_to_upload());
    for (const size_t i : order) {
      if (!result_.files[i].uploads()) continue;
      upload(i, progress);
      sent_.push_back(i);
    }
    return result_;
  }

 private:
  void check_rules() const {
    const uint64_t limit = options_.max_size != 0 ? options_.max_size : is_warehouse_ ? pypi_size_limit : UINT64_MAX;
    Strings faults;
    for (const WheelFile& wheel : wheels_) {
      Strings reasons = is_warehouse_ ? pypi_faults(wheel) : Strings();
      if (wheel.entry.size > limit)
        reasons.push_back(
            fmt::format("its {} are over the limit of {}", human_size(wheel.entry.size), human_size(limit)));
      for (const std::string& fault : reasons) faults.push_back(wheel.entry.name + ": " + fault);
    }
    refuse_if_any(server_.host + " would reject this, so nothing was uploaded", faults,
                  {audit::Message::if_available(
                       {audit::Setting::edit, " changes names, versions and requirements and rewrites the archive, "}),
                   audit::Setting::repair, " gives a manylinux tag, and ", audit::Setting::max_size,
                   " states a limit that PyPI has raised"});
  }

  void check_release_ages() {
    constexpr int64_t max_release_age = int64_t{14} * 24 * 3600;
    Strings faults;
    for (size_t i = 0; i < wheels_.size() && is_warehouse_; ++i) {
      const packaging::WheelName& wheel = wheels_[i].entry.wheel;
      const auto is_too_old = [&](const IndexFile& file) {
        return file.wheel.version == wheel.version && file.upload_time != 0 &&
               file.upload_time < unix_now() - max_release_age;
      };
      if (result_.files[i].uploads() && std::ranges::any_of(pages_[wheel.project()], is_too_old)) {
        add_unique(faults, wheel.project() + " " + wheel.version.to_string() +
                               " is older than 14 days, and takes no new files");
      }
    }
    refuse_if_any(server_.host + " would reject this, so nothing was uploaded", faults, "publish a new version");
  }

  // The list grows every month, so it is the server's own that counts.
  void check_classifiers() {
    std::optional<Strings> known;
    Strings faults;
    for (size_t i = 0; i < wheels_.size() && is_warehouse_; ++i) {
      if (!result_.files[i].uploads()) continue;
      for (const std::string& name : values_for_pypi(packaging::Metadata::parse(wheels_[i].metadata), "Classifier")) {
        if (!known) known = read_classifiers();
        if (!known->empty() && !contains(*known, name))
          faults.push_back(wheels_[i].entry.name + ": the classifier '" + name + "' is unknown or deprecated");
      }
    }
    refuse_if_any(server_.host + " would reject this, so nothing was uploaded", faults,
                  "see " + index_.origin() + "/classifiers/");
  }

  // Empty, with a warning, if the server has no such list.
  Strings read_classifiers() {
    const http::Response response =
        http::send({.url = index_.origin() + "/pypi?%3Aaction=list_classifiers", .accept_compressed = true});
    Strings lines = split_lines(response.body);
    if (response.ok() && contains(lines, "Programming Language :: Python")) return lines;
    result_.warnings.push_back(index_.host + " does not list its classifiers, so they are not checked");
    return {};
  }

  void read_attestations() {
    const auto password = get_env("PYPI_TOKEN") ? get_env("PYPI_TOKEN") : get_env("TWINE_PASSWORD");
    const bool are_refused = is_warehouse_ && password && !is_minted_token(std::string(trim(*password)));
    const bool are_asked_for = options_.attest || !options_.attestation_files.empty();
    const std::string why = " takes attestations only with trusted publishing, and a token is set";
    Strings faults;
    bool sends_any = false;
    for (size_t i = 0; i < wheels_.size(); ++i) {
      Attestations& found = attestations_.emplace_back(wheels_[i], options_.attestation_files);
      if (!result_.files[i].uploads()) continue;
      if (are_refused && !are_asked_for && !found.empty()) {
        add_unique(result_.warnings, "the *.attestation files are not sent: " + server_.host + why);
        found = Attestations();
      }
      append(faults, found.faults());
      sends_any = sends_any || options_.attest || !found.empty();
    }
    const std::string refusal = server_.host + " would reject this, so nothing was uploaded";
    refuse_if_any(refusal, faults, "remove that attestation, or make it again");
    if (sends_any && are_refused) {
      throw Error(refusal + ": it" + why, "unset PYPI_TOKEN and TWINE_PASSWORD, or publish without attestations");
    }
  }

  void sign() {
    std::vector<size_t> due;
    for (size_t i = 0; i < wheels_.size(); ++i) {
      if (result_.files[i].uploads() && !attestations_[i].is_signed()) due.push_back(i);
    }
    if (due.empty()) return;
    // Without an identity, the signer would wait for a login in a browser, whose signature PyPI refuses.
    if (!ci_host::CiHost::detect().identity_request() && !get_env("SIGSTORE_ID_TOKEN")) {
      throw Error("cannot sign, so nothing was uploaded: this is not a CI job with an identity token",
                  "give the GitHub job the permission id-token: write, or publish without attestations");
    }
    // A signature goes into a public log, so none is made for an upload that cannot log in.
    login();
    const TempDir scratch;
    const Strings texts =
        sign_files(mapped(due, [&](size_t i) { return &wheels_[i]; }),
                   options_.signing_folder.empty() ? scratch.path() : options_.signing_folder, result_.warnings);
    for (size_t i = 0; i < due.size(); ++i) attestations_[due[i]].add_signature(texts[i]);
  }

  // A wheel that PyPI may refuse goes before the others of its project, so that a refusal leaves no half of a release.
  std::vector<size_t> doubtful_first(std::vector<size_t> order) {
    for (auto next = order.begin(); next != order.end() && is_warehouse_; ++next) {
      const WheelFile& wheel = wheels_[*next];
      const Strings doubts = result_.files[*next].uploads() ? pypi_doubts(wheel) : Strings();
      if (doubts.empty()) continue;
      result_.warnings.push_back(wheel.entry.name + ": PyPI is not known to accept " + join(doubts, " or "));
      if (wheel.sdist) continue;
      const auto is_of_project = [&](size_t i) {
        return wheels_[i].entry.wheel.project() == wheel.entry.wheel.project();
      };
      std::rotate(std::find_if(order.begin(), next, is_of_project), next, next + 1);
    }
    return order;
  }

  const Files* published_files(const std::string& project) {
    if (!pages_.contains(project)) {
      Files& files = pages_[project] = read_page(project);
      for (const WheelFile& wheel : wheels_) {
        IndexFile* file = find_file(files, wheel.entry.name);
        if (file == nullptr) continue;
        file->size = wheel.entry.size;
        if (!file->sha256.empty()) continue;
        file->sha256 = wheel.entry.sha256;
        files_without_hash_.push_back(file->name);
      }
    }
    return lookup_in(pages_)(project);
  }

  Files read_page(const std::string& project) {
    http::Request request{
        .headers = {{"Accept", "application/vnd.pypi.simple.v1+json, text/html;q=0.1"}, {"Cache-Control", "max-age=0"}},
        .follow_redirects = false,
        .accept_compressed = true};
    if (!is_warehouse_ && index_.origin() == server_.origin()) {
      if (const auto login = login_from_variables()) request.headers.push_back(*login);
    }
    // A private server redirects to PyPI for a project that it lacks, so redirects to other origins are not followed.
    Url url = index_.resolve(project + "/");
    for (int redirects = 0; redirects < 5 && url.origin() == index_.origin(); ++redirects) {
      request.url = url.to_string();
      const http::Response response = http::send(request);
      if (response.ok()) return parse_simple_page(response.body, project);
      if (response.status >= 429) throw response.failure("cannot see what is published");
      if (response.status == 401 || response.status == 403) add_unique(unreadable_projects_, project);
      if (!response.header("location")) break;
      url = url.resolve(*response.header("location"));
    }
    return {};
  }

  static http::Headers::value_type basic_login(const std::string& user, const std::string& password) {
    add_secret(password);
    add_secret(to_base64(user + ":" + password));
    return {"Authorization", "Basic " + to_base64(user + ":" + password)};
  }

  static std::optional<http::Headers::value_type> login_from_variables() {
    if (const auto token = get_env("PYPI_TOKEN")) return basic_login("__token__", std::string(trim(*token)));
    if (const auto password = get_env("TWINE_PASSWORD"))
      return basic_login(get_env("TWINE_USERNAME").value_or("__token__"), *password);
    return std::nullopt;
  }

  http::Headers login() {
    if (const auto given = login_from_variables()) return {*given};
    if (!is_warehouse_) return {};
    const auto identity = ci_host::CiHost::detect().identity_request();
    if (!identity) {
      throw Error("there is no token for " + server_.host,
                  "set PYPI_TOKEN; for trusted publishing, give the GitHub job the permission id-token: write");
    }
    // A minted token lasts 15 minutes.
    if (unix_now() > minted_at_ + 300) {
      add_secret(identity->bearer_token);
      minted_ = {basic_login("__token__", mint_token(server_, *identity))};
      minted_at_ = unix_now();
    }
    return minted_;
  }

  void upload(size_t i, console::Progress& progress) {
    const WheelFile& wheel = wheels_[i];
    const InputFile content(wheel.path);
    http::Form form{.fields = pypi_form(wheel), .file_field = "content", .file_name = wheel.entry.name};
    if (!attestations_[i].empty()) form.fields.emplace_back("attestations", attestations_[i].form_value());
    http::Headers headers = login();
    // Otherwise the reason for a refusal comes in a web page.
    headers.emplace_back("Accept", "application/json, */*;q=0.1");
    http::Response response = http::send({.method = "POST",
                                          .url = server_.to_string(),
                                          .headers = headers,
                                          .body = &content,
                                          .form = &form,
                                          .progress = [&](uint64_t bytes) { progress.advance(bytes); }});
    if (response.ok()) return;
    const bool exists = response.status == 409 ||
                        (response.status == 400 &&
                         to_lower(response.reason + response.body).find("already exist") != std::string::npos);
    if (!exists) {
      response.reason = mask_secrets(response.reason);
      const char* hint = response.status < 400 ? "uploads never follow a redirect: give the final address"
                         : response.status == 401 || response.status == 403
                             ? "check PYPI_TOKEN, and that it may upload to this project"
                             : "a rerun skips the files that did go up";
      throw response.failure("cannot upload " + wheel.entry.name, hint);
    }
    // The file that exists may be this upload, if its reply was lost and it was retried.
    const Files files = read_page(wheel.entry.wheel.project());
    const IndexFile* there = find_file(files, wheel.entry.name);
    if (there != nullptr && there->sha256 == wheel.entry.sha256) return;
    // PyPI answers 200 if the same bytes are uploaded again, so there a refusal means other content.
    if (is_warehouse_ || (there != nullptr && !there->sha256.empty())) {
      mark_taken(result_.files[i], "is already there with other content");
      const std::vector<Outcome> so_far = result_.files;
      settle_taken(result_.files, options_.on_existing, "publish under a new version or build tag");
      for (const size_t sent : sent_) result_.files[sent] = so_far[sent];
    } else {
      result_.files[i].status = Outcome::Status::present;
      result_.warnings.push_back(wheel.entry.name + " is there, but the server gives no SHA-256 to compare");
    }
  }

  const std::vector<WheelFile>& wheels_;
  const PublishOptions& options_;
  Url server_;
  Url index_;
  bool is_warehouse_;  // whether the server runs Warehouse, as PyPI and TestPyPI do
  Projects pages_;
  Strings files_without_hash_;
  Strings unreadable_projects_;
  std::vector<Attestations> attestations_;  // of each file
  std::vector<size_t> sent_;
  http::Headers minted_;
  int64_t minted_at_ = 0;
  PublishResult result_;
};

}  // namespace

PublishResult upload_to_pypi(const std::vector<WheelFile>& wheels, const std::string& destination,
                             const PublishOptions& options) {
  // An unset shell variable can leave just "pypi+". That must not upload to PyPI.
  if (destination == "pypi+") throw UsageError("pypi+ must be followed by the URL of an upload API");
  const std::string url = destination == "pypi" ? "https://upload.pypi.org/legacy/" : destination.substr(5);
  return PypiUpload(wheels, url, options).run();
}

}  // namespace wheelyard::publish
