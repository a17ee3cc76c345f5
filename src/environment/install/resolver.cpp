// uv can resolve for any target. pip is only exact with the target's own interpreter. For other targets it sees only
// wheels, and is told the values of the markers. Pins are used as constraints, so a missing one leaves that package
// unpinned, but one that was chosen for another Python may not install.

#include "environment/install/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/io/file_lock.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/text/json.hpp"
#include "environment/data/pip_for_target.py.hpp"
#include "environment/provision/venv.hpp"
#include "packaging/name.hpp"

namespace wheelyard::environment {
namespace {

using packaging::Interpreter;

packaging::MarkerEnvironment markers_of_target(const Interpreter& target) {
  return packaging::marker_environment({target.interpreter(), target.abi(), target.platform_tags().at(0)});
}

// The same with whole values. Like uv, it takes the first release of the Python's series.
Json markers_for_pip(const Interpreter& target) {
  Json values = Json::object();
  for (const auto& [name, value] : markers_of_target(target)) {
    if (name != "extra") values[name] = replace_all(value, ".*", ".0");
  }
  if (target.interpreter().starts_with("cp")) values["implementation_version"] = target.python_version() + ".0";
  return values;
}

// The lines to give to uv or pip; none if there is nothing to pin.
Strings lines_to_resolve(const ResolveRequest& request) {
  Strings lines;
  bool has_requirement = false;
  for (const std::string& line : without_projects(request.requirements, request.provided)) {
    auto requirement = parse_requirement_line(line);
    if (is_option_line(line) && line != "--require-hashes") lines.push_back(line.substr(0, line.find(" --hash")));
    if (!requirement || !requirement->url.empty()) continue;
    if (requirement->marker) {
      const auto holds = requirement->marker->evaluate(markers_of_target(request.target));
      if (holds == false) continue;
      if (holds == true) requirement->marker.reset();
    }
    add_unique(lines, requirement->to_string());
    has_requirement = true;
  }
  return has_requirement ? lines : Strings();
}

// The caller's variables that change which versions the installer chooses, with the files that they name.
Strings inherited_rules() {
  Strings rules;
  for (const auto& [name, value] : current_variables()) {
    if (!matches_any({"PIP_CONSTRAINT", "PIP_PRE", "PIP_*_BINARY", "PIP_UPLOADED_PRIOR_TO", "UV_CONSTRAINT",
                      "UV_OVERRIDE", "UV_EXCLUDE_NEWER", "UV_PRERELEASE", "UV_RESOLUTION", "UV_INDEX_STRATEGY"},
                     name)) {
      continue;
    }
    std::string text = value + try_read_file(local_path_of(value)).value_or("");
    for (const std::string& word : split(value, ' ')) text += try_read_file(local_path_of(word)).value_or("");
    rules.push_back(name + "=" + sha256_hex(text));
  }
  return rules;
}

fs::path resolution_path(const Strings& lines, const ResolveRequest& request, const fs::path& cache) {
  Json key = {1,
              lines,
              request.provided,
              request.target.python,
              request.target.platform,
              request.target.effective_system_version(),
              request.indexes.indexes(),
              request.indexes.find_links};
  for (const std::string& rule : inherited_rules()) key.push_back(rule);
  return cache / "resolutions" / sha256_hex(dump_json(key, -1)).substr(0, 32);
}

// An index in a local folder is cheap to check, so a change to it ends the reuse of a result at once.
bool local_index_changed_since(const packaging::IndexSettings& indexes, fs::file_time_type time) {
  return std::ranges::any_of(indexes.places(), [&](const std::string& place) {
    const fs::path path = local_path_of(place);
    std::error_code ignored;
    if (path.empty() || !fs::exists(path, ignored)) return false;
    const std::vector<fs::directory_entry> entries(fs::directory_iterator(path, ignored), {});
    return fs::last_write_time(path, ignored) >= time ||
           std::ranges::any_of(entries, [&](const auto& entry) { return entry.last_write_time(ignored) >= time; });
  });
}

std::optional<Strings> read_resolution(const fs::path& path) {
  const std::string stored = try_read_file(path).value_or("");
  const auto text = without_checksum(stored);
  return text ? std::optional(split_lines(*text)) : std::nullopt;
}

std::string uv_platform(const Interpreter& target) {
  static const std::map<std::string, std::string> names = {{"amd64", "x86_64"}, {"x86", "i686"}, {"arm64", "aarch64"}};
  const std::string arch = value_or(names, target.arch(), target.arch());
  if (target.system() == "win") return arch + "-pc-windows-msvc";
  if (target.system() == "macosx") return (arch == "x86_64" ? arch : "aarch64") + "-apple-darwin";
  if (arch != "x86_64" && arch != "aarch64") return "linux";
  if (target.system() == "musllinux") return arch + "-unknown-linux-musl";
  // uv knows only some versions of glibc.
  const uint64_t minor = packaging::Version::parse(target.effective_system_version()).release.at(1);
  return fmt::format("{}-manylinux_2_{}", arch, minor < 28 ? 17 : minor < 31 ? 28 : std::min<uint64_t>(minor, 40));
}

class RequirementResolver {
 public:
  RequirementResolver(const ResolveRequest& request, const Strings& lines, const FetchOptions& options)
      : request_(request), options_(options), input_flags_(write_requirements(lines, scratch_.path())) {
    auto target_python = try_find_host_python(request.target.python, request.target.arch());
    const bool would_help_pip = request.target.is_this_platform() && !find_program("uv");
    if (!target_python && request.obtain_python && (would_help_pip || !try_find_host_python(""))) {
      target_python = request.obtain_python();
    }
    python_ = target_python ? *target_python : find_host_python("");
    is_native_ = target_python && request.target.is_this_platform() && request.target.system_version.empty();
    for (const std::string& project : request.provided) provided_.insert(packaging::normalize_name(project));
  }

  Strings resolve() const {
    const auto uv = find_program("uv");
    Strings pins = uv ? resolve_with_uv(*uv) : resolve_with_pip();
    std::ranges::sort(pins);
    return pins;
  }

 private:
  Process process(Strings argv) const {
    append(argv, input_flags_);
    Variables variables = current_variables();
    for (const char* name : {"PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV"}) variables.erase(name);
    set_installer_variables(variables, request_.indexes);
    return {.argv = argv, .variables = variables, .folder = scratch_.path(), .log = options_.log, .capture = true};
  }

  Strings resolve_with_uv(const fs::path& uv) const {
    // An override whose marker never holds takes a project out of the resolution.
    std::string overrides;
    for (const std::string& project : provided_) overrides += project + " ; sys_platform == 'never'\n";
    write_file_atomic(scratch_.path() / "overrides.txt", overrides);
    Process compile = process({uv.string(), "pip", "compile", "--quiet", "--color=never", "--no-header",
                               "--no-annotate", "--python", python_.path, "--override", "overrides.txt"});
    std::erase(compile.argv, "-r");
    if (request_.indexes.no_index) compile.argv.emplace_back("--no-index");
    if (!is_native_) {
      compile.argv.insert(compile.argv.end(), {"--python-version", request_.target.python_version(),
                                               "--python-platform", uv_platform(request_.target)});
    }
    Strings pins;
    for (const std::string& line : split_lines(run_checked(compile))) {
      const auto pin = parse_requirement_line(line);
      if (pin && pin->url.empty()) pins.push_back(pin->project() + pin->specifiers.to_string());
    }
    return pins;
  }

  Strings resolve_with_pip() const {
    const fs::path venv = scratch_.path() / "venv";
    run_checked({.argv = venv_command(python_, venv, options_.cache)});
    Process dry_run = process({python_of_venv(venv).string(), "-m", "pip", "install", "--quiet", "--dry-run",
                               "--ignore-installed", "--report", "report.json"});
    if (!is_native_) {
      write_file_atomic(scratch_.path() / "pip_for_target.py", data::pip_for_target_py);
      dry_run.argv[1] = "pip_for_target.py";
      dry_run.argv[2] = dump_json(markers_for_pip(request_.target), -1);
      dry_run.argv.insert(dry_run.argv.end(), {"--target", "unused", "--only-binary=:all:", "--python-version",
                                               request_.target.python_version(), "--abi", request_.target.abi(),
                                               "--implementation", request_.target.interpreter().substr(0, 2)});
      for (const std::string& tag : request_.target.platform_tags()) dry_run.argv.push_back("--platform=" + tag);
    }
    if (const ProcessResult result = run_process(dry_run); !result.ok()) {
      // pip cannot be told that the stack will provide a project. If it could not find one of those, pin the direct
      // requirements only.
      const std::string message = replace_all(to_lower(result.err), "_", "-") + "\n";
      const auto is_reported_missing = [&](const std::string& project) {
        return glob_match("*no matching distribution found for " + project + "[!a-z0-9.-]*", message);
      };
      if (std::ranges::none_of(provided_, is_reported_missing)) throw process_failure(dry_run, result);
      dry_run.argv.emplace_back("--no-deps");
      run_checked(dry_run);
    }
    return decode_json(read_file(scratch_.path() / "report.json"), "pip's report",
                       [&](const Json& report) { return pins_of(report); });
  }

  bool has_judged_for_target(const Json& report) const {
    if (is_native_) return true;
    const Json used = report.value("environment", Json::object());
    Json wanted = used;
    wanted.update(markers_for_pip(request_.target));
    return wanted == used;
  }

  // Leaves out what only a provided project needs, because the stack's build of it may need other versions. If pip has
  // judged the markers for its own Python after all, only the direct requirements are pinned.
  Strings pins_of(const Json& report) const {
    const bool trusts_indirect = has_judged_for_target(report);
    std::map<std::string, const Json*> resolved;
    Strings pending;
    for (const Json& item : report.at("install")) {
      const std::string project = packaging::normalize_name(item.at("metadata").at("name").get<std::string>());
      if (provided_.contains(project) || item.value("is_direct", false)) continue;
      resolved[project] = &item.at("metadata");
      if (item.value("requested", false)) pending.push_back(project);
    }
    Strings pins;
    while (!pending.empty()) {
      const auto next = resolved.extract(pending.back());
      pending.pop_back();
      if (next.empty()) continue;
      pins.push_back(next.key() + "==" + next.mapped()->at("version").get<std::string>());
      if (!trusts_indirect) continue;
      for (const std::string& line : next.mapped()->value("requires_dist", Strings())) {
        if (const auto requirement = parse_requirement_line(line)) pending.push_back(requirement->project());
      }
    }
    return pins;
  }

  const ResolveRequest& request_;
  const FetchOptions& options_;
  TempDir scratch_;
  Strings input_flags_;
  Python python_;
  bool is_native_ = false;
  std::set<std::string> provided_;
};

}  // namespace

Strings resolve_requirements(const ResolveRequest& request, const FetchOptions& options) {
  const Strings lines = lines_to_resolve(request);
  if (lines.empty()) return {};
  const fs::path path = resolution_path(lines, request, options.cache);
  // Steps with the same request wait for one resolution.
  const FileLock lock(path.string() + ".lock");
  if (const auto pins = read_resolution(path)) {
    const fs::file_time_type time = fs::last_write_time(path);
    const bool is_recent = fs::file_time_type::clock::now() - time < request.max_age;
    if (is_recent && !local_index_changed_since(request.indexes, time)) return *pins;
  }
  Strings pins = with_context(
      fmt::format("cannot resolve the requirements for {}-{}", request.target.abi(), request.target.platform),
      [&] {
        const bool takes_shortcut =
            request.shortcut && !find_program("uv") && !request.indexes.has_other_rules && inherited_rules().empty();
        const auto found = takes_shortcut ? request.shortcut() : std::nullopt;
        return found ? *found : RequirementResolver(request, lines, options).resolve();
      },
      "check their names and versions, and `index-url` and `extra-index-urls`");
  write_file_atomic(path, with_checksum(join(pins, "\n")));
  return pins;
}

std::optional<Strings> remembered_resolution(const ResolveRequest& request, const fs::path& cache) {
  const Strings lines = lines_to_resolve(request);
  return lines.empty() ? Strings() : read_resolution(resolution_path(lines, request, cache));
}

}  // namespace wheelyard::environment
