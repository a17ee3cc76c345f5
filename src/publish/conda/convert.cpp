// Every package is laid out as "noarch: python", even one for a single platform and Python, as CEP 20 does for the
// stable ABI. The installer then finds site-packages, compiles the modules and makes the entry points, including the
// launchers that Windows needs.

#include <algorithm>
#include <chrono>

#include "base/io/hash.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "base/text/posix_path.hpp"
#include "packaging/record.hpp"
#include "publish/conda/conda.hpp"
#include "publish/conda/tar.hpp"
#include "publish/outcome.hpp"
#include "wheel/verify.hpp"
#include "zip/writer.hpp"

namespace wheelyard::publish {
namespace {

constexpr std::string_view prefix_placeholder = "/opt/anaconda1anaconda2anaconda3";
const std::string conda_site = "site-packages/";

struct PayloadFile {
  TarMember member;
  std::string sha256;  // raw
  bool has_placeholder = false;

  static PayloadFile of_text(const std::string& path, const std::string& text, unsigned mode = 0644) {
    return {TarMember::of_text(path, text, mode), wheelyard::sha256(text)};
  }
};

std::string conda_path(const wheel::Wheel& wheel, const std::string& member) {
  const std::string path = posix::normal(member);
  const Strings parts = split(path, '/');
  if (parts.size() < 3 || !parts[0].ends_with(".data")) return conda_site + path;
  std::string rest = path.substr(parts[0].size() + parts[1].size() + 2);
  if (parts[1] == "purelib" || parts[1] == "platlib") return conda_site + rest;
  if (parts[1] == "scripts") return "python-scripts/" + rest;
  if (parts[1] == "headers") return "include/" + wheel.name().project() + "/" + rest;
  if (parts[1] != "data" || parts[2] == "info" || parts[2] == "conda-meta")
    throw Error(member + " has no place in a conda package");
  return rest;
}

PayloadFile payload_file(const wheel::Contents& contents, const wheel::Member& member) {
  const wheel::Wheel& wheel = *contents.wheel;
  const std::string path = conda_path(wheel, member.name());
  const bool is_script = path.starts_with("python-scripts/");
  const unsigned mode = is_script || (member.entry->mode & 0111) != 0 ? 0755 : 0644;
  if (is_script && member.entry->size >= 8 && contents.open(member)->read(0, 8, path) == "#!python") {
    const std::string text = wheel.archive().read(*member.entry);
    const std::string body = text.substr(std::min(text.find('\n'), text.size()));
    PayloadFile file = PayloadFile::of_text(path, "#!" + std::string(prefix_placeholder) + "/bin/python" + body, mode);
    file.has_placeholder = true;
    return file;
  }
  return {{path, mode, member.entry->size,
           [&wheel, entry = member.entry](const auto& consume) { wheel.scan(*entry, consume); }},
          member.sha256};
}

// By path.
using Payload = std::map<std::string, PayloadFile>;

Payload payload_of(const wheel::Contents& contents) {
  const wheel::Wheel& wheel = *contents.wheel;
  Payload by_path;
  for (const wheel::Member& member : contents.members) {
    if (wheel::is_record_file(wheel, member.name())) continue;
    PayloadFile file = payload_file(contents, member);
    const std::string path = file.member.path;
    if (!by_path.emplace(path, std::move(file)).second) throw Error("two of its files install as " + path);
  }
  const std::string info = conda_site + wheel.dist_info();
  by_path[info + "/INSTALLER"] = PayloadFile::of_text(info + "/INSTALLER", "conda\n");
  std::vector<packaging::RecordRow> rows;
  for (const auto& [path, file] : by_path) {
    if (!path.starts_with(conda_site)) continue;
    rows.push_back(
        {path.substr(conda_site.size()), packaging::record_hash(file.sha256), std::to_string(file.member.size)});
  }
  rows.push_back({wheel.dist_info() + "/RECORD"});
  by_path[info + "/RECORD"] = PayloadFile::of_text(info + "/RECORD", packaging::write_record(rows));
  return by_path;
}

// Each as "name = module:function".
Strings entry_points_of(const wheel::Wheel& wheel) {
  const auto is_dotted_name = [](std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
      return c >= 0x80 || c == '.' || c == '_' || std::isalnum(c) != 0;
    });
  };
  Strings entry_points;
  bool in_scripts = false;
  for (const std::string& raw : split_lines(wheel.read(wheel.dist_info() + "/entry_points.txt").value_or(""))) {
    const std::string line(trim(raw));
    if (line.starts_with('[')) in_scripts = line == "[console_scripts]" || line == "[gui_scripts]";
    if (!in_scripts || line.empty() || contains(std::string_view("[#;"), line[0])) continue;
    const Strings sides = split(line, '=');
    const std::string name(trim(sides[0]));
    const Strings target = sides.size() == 2 ? split(sides[1].substr(0, sides[1].find('[')), ':') : Strings();
    // The installer uses the name as a file name and pastes the rest into a script, so both must be safe.
    if (!is_conda_word(name) || target.size() != 2 || !is_dotted_name(trim(target[0])) ||
        !is_dotted_name(trim(target[1]))) {
      throw Error("its entry point '" + line + "' is not of the form NAME = MODULE:FUNCTION");
    }
    entry_points.push_back(name + " = " + std::string(trim(target[0])) + ":" + std::string(trim(target[1])));
  }
  return entry_points;
}

// SOURCE_DATE_EPOCH, or else the time of METADATA in the wheel. It is never the current time, so that converting again
// gives the bytes that are already published.
int64_t package_time(const wheel::Wheel& wheel) {
  if (const auto fixed = parse_unsigned(get_env("SOURCE_DATE_EPOCH").value_or(""))) return static_cast<int64_t>(*fixed);
  const auto dos = static_cast<int>(wheel.archive().find(wheel.dist_info() + "/METADATA")->dos_time & 0x7fffffff);
  const auto date = std::chrono::year(1980 + (dos >> 25)) / std::clamp((dos >> 21) & 15, 1, 12) / ((dos >> 16) & 31);
  return std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count() + ((dos >> 11) & 31) * 3600 +
         ((dos >> 5) & 63) * 60 + (dos & 31) * 2;
}

std::vector<TarMember> info_of(const wheel::Wheel& wheel, const CondaRecipe& recipe, const Payload& payload) {
  const packaging::Metadata& metadata = wheel.metadata();
  Json index = {{"name", recipe.name},       {"version", recipe.version},
                {"build", recipe.build},     {"build_number", recipe.build_number},
                {"depends", recipe.depends}, {"subdir", recipe.subdir},
                {"noarch", "python"},        {"timestamp", package_time(wheel) * 1000}};
  if (const size_t dash = recipe.subdir.find('-'); dash != std::string::npos) {
    const std::string arch = recipe.subdir.substr(dash + 1);
    index["platform"] = recipe.subdir.substr(0, dash);
    index["arch"] = arch == "64" ? "x86_64" : arch == "32" ? "x86" : arch;
  }
  Json about = Json::object();
  // A License field may hold the licence's whole text, which does not belong in the repodata.
  const std::string license = metadata.get("License-Expression").value_or(metadata.get("License").value_or(""));
  if (!license.empty() && license.size() <= 100) index["license"] = about["license"] = license;
  if (const auto summary = metadata.get("Summary")) about["summary"] = *summary;
  if (const auto home = metadata.get("Home-page")) about["home"] = *home;

  Json paths = Json::array();
  std::string files;
  std::string has_prefix;
  for (const auto& [path, file] : payload) {
    Json entry = {{"_path", path},
                  {"path_type", "hardlink"},
                  {"sha256", to_hex(file.sha256)},
                  {"size_in_bytes", file.member.size}};
    if (file.has_placeholder) {
      entry["file_mode"] = "text";
      entry["prefix_placeholder"] = prefix_placeholder;
      has_prefix += std::string(prefix_placeholder) + " text \"" + path + "\"\n";
    }
    paths.push_back(std::move(entry));
    files += path + "\n";
  }
  const Json link = {{"noarch", {{"type", "python"}, {"entry_points", entry_points_of(wheel)}}},
                     {"package_metadata_version", 1}};
  std::vector<TarMember> info = {
      TarMember::of_text("info/index.json", dump_json(index)), TarMember::of_text("info/about.json", dump_json(about)),
      TarMember::of_text("info/link.json", dump_json(link)),
      TarMember::of_text("info/paths.json", dump_json({{"paths", std::move(paths)}, {"paths_version", 1}})),
      TarMember::of_text("info/files", files)};
  if (!has_prefix.empty()) info.push_back(TarMember::of_text("info/has_prefix", has_prefix));
  return info;
}

void write_conda_file(const fs::path& path, const std::vector<TarMember>& info, const std::vector<TarMember>& payload,
                      int64_t time) {
  AtomicFile out(path);
  const TempDir scratch(path.parent_path());
  zip::Writer zip(out);
  const uint32_t dos_time = zip::to_dos_time(time);
  zip.add({"metadata.json", 0644, dos_time}, std::make_shared<MemorySource>(R"({"conda_pkg_format_version": 2})"),
          zip::Method::stored);
  // The small info part goes last, so that a client gets it with one range request for the file's end.
  for (const auto& [kind, members] : {std::pair{"pkg-", &payload}, {"info-", &info}}) {
    const std::string name = kind + path.stem().string() + ".tar.zst";
    write_tar(scratch.path() / name, *members, TarCompression::zstd, time);
    zip.add({name, 0644, dos_time}, std::make_shared<InputFile>(scratch.path() / name), zip::Method::stored);
  }
  zip.finish();
  out.commit();
}

void convert_wheel(const fs::path& path, const std::vector<CondaRecipe>& recipes, const fs::path& folder,
                   const Strings& formats, std::vector<fs::path>& written) {
  const wheel::Wheel wheel(path);
  const wheel::Contents contents = wheel::scan(wheel, {});
  refuse_if_any(path.string() + " is malformed", wheel::verify(contents), "`wheelyard check` says more");

  with_context(path.string(), [&] {
    const Payload payload = payload_of(contents);
    const std::vector<TarMember> members = mapped(payload, [](const auto& entry) { return entry.second.member; });
    for (const CondaRecipe& recipe : recipes) {
      const std::vector<TarMember> info = info_of(wheel, recipe, payload);
      for (const std::string& format : formats) {
        written.push_back(folder / recipe.subdir / (recipe.stem() + "." + format));
        if (format == "conda") {
          write_conda_file(written.back(), info, members, package_time(wheel));
        } else {
          std::vector<TarMember> all = info;
          append(all, members);
          write_tar(written.back(), all, TarCompression::bzip2, package_time(wheel));
        }
      }
    }
  });
}

}  // namespace

std::vector<fs::path> convert_to_conda(const std::vector<fs::path>& wheels, const fs::path& folder,
                                       CondaOptions options) {
  for (const fs::path& path : wheels) {
    const packaging::WheelName name = wheel::Wheel(path).name();
    // A project with a local label is left out, because its versions may have different labels.
    if (!name.version.local.empty()) continue;
    options.labels.emplace(name.project() + (name.variant.empty() ? "" : " " + name.variant),
                           build_label(name, options.variant));
  }
  std::vector<std::vector<CondaRecipe>> recipes;
  std::map<std::string, fs::path> sources;
  for (const fs::path& path : wheels) {
    const wheel::Wheel wheel(path);
    recipes.push_back(with_context(path.string(), [&] { return plan_conda(wheel.name(), wheel.metadata(), options); }));
    for (const CondaRecipe& recipe : recipes.back()) {
      const auto [first, is_new] = sources.emplace(recipe.subdir + "/" + recipe.stem(), path);
      if (is_new) continue;
      throw Error(first->second.string() + " and " + path.string() + " would both become " + first->first,
                  "convert them apart, with different --variant or --build-number");
    }
  }
  std::vector<fs::path> written;
  for (size_t i = 0; i < wheels.size(); ++i) convert_wheel(wheels[i], recipes[i], folder, options.formats, written);
  return written;
}

}  // namespace wheelyard::publish
