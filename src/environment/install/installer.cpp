#include "environment/install/installer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/platform.hpp"
#include "environment/data/isolation.pth.hpp"
#include "environment/install/constraints.hpp"
#include "environment/install/requirement_lines.hpp"
#include "packaging/interpreter.hpp"
#include "packaging/name.hpp"
#include "packaging/record.hpp"
#include "zip/archive.hpp"

namespace wheelyard::environment {
namespace {

// The .dist-info folders by project.
std::map<std::string, fs::path> installed_folders(const Environment& environment) {
  std::map<std::string, fs::path> folders;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(environment.site_packages(), ignored)) {
    const std::string stem = entry.path().stem().string();
    if (entry.path().extension() != ".dist-info") continue;
    folders[packaging::normalize_name(stem.substr(0, stem.rfind('-')))] = entry.path();
  }
  return folders;
}

std::string read_installed_record(const Environment& environment, const std::string& project) {
  const fs::path folder = installed_folders(environment)[project];
  return folder.empty() ? "" : try_read_file(folder / "RECORD").value_or("");
}

// Records which wheel of the project is installed, for the next step that reuses the environment.
fs::path stamp_file(const Environment& environment, const std::string& project) {
  return environment.venv() / ("wheelyard-" + project + ".wheel");
}

// pip refuses a variant's file name, and uv wants to see the GPU. The stack has already chosen the wheel, so it is
// installed under its plain name.
fs::path installable_path(const fs::path& wheel, const Environment& environment) {
  packaging::WheelName name = packaging::WheelName::parse(wheel.filename().string());
  if (name.variant.empty()) return wheel;
  const fs::path folder = environment.spec().scratch / "variants" / std::exchange(name.variant, {});
  link_or_copy(wheel, folder / name.to_string());
  return folder / name.to_string();
}

// The rows of an installed RECORD that are the same whichever installer wrote it.
Strings payload_of(const std::string& record) {
  Strings rows;
  for (const packaging::RecordRow& row : packaging::parse_record(record)) {
    const bool is_installers =
        row.hash.empty() || row.path.starts_with("../") ||
        matches_any({"*.dist-info/INSTALLER", "*.dist-info/REQUESTED", "*.dist-info/*.json"}, row.path);
    if (!is_installers) rows.push_back(row.path + "," + row.hash);
  }
  std::ranges::sort(rows);
  return rows;
}

bool has_hash(const std::string& line) {
  return line.find(" --hash") != std::string::npos;
}

bool names_local_project(const std::string& line) {
  const auto requirement = parse_requirement_line(line);
  if (requirement) return requirement->url.starts_with("file:") && !requirement->url.ends_with(".whl");
  return !is_option_line(line) && !line.ends_with(".whl");
}

}  // namespace

std::map<std::string, std::string> installed_packages(const Environment& environment) {
  std::map<std::string, std::string> versions;
  for (const auto& [project, folder] : installed_folders(environment)) {
    const std::string stem = folder.stem().string();
    versions[project] = stem.substr(stem.rfind('-') + 1);
  }
  return versions;
}

Installer::TrackedWheel Installer::read_wheel(StackWheel wheel) {
  const auto name = packaging::WheelName::parse(wheel.path.filename().string());
  TrackedWheel tracked{.wheel = std::move(wheel), .project = name.project(), .version = name.version.to_string()};
  with_context(tracked.wheel.path.filename().string(), [&] {
    const zip::Archive archive(std::make_shared<InputFile>(tracked.wheel.path));
    for (const zip::Entry& entry : archive.entries()) {
      if (std::ranges::count(entry.name, '/') != 1) continue;
      if (entry.name.ends_with(".dist-info/RECORD")) tracked.record_digest = sha256_hex(archive.read(entry));
      if (entry.name.ends_with(".dist-info/METADATA")) {
        tracked.requirements = packaging::Metadata::parse(archive.read(entry)).get_all("Requires-Dist");
      }
    }
  });
  return tracked;
}

Installer::Installer(Environment& environment, std::vector<StackWheel> wheels, Strings pins, Strings constraints)
    : environment_(environment),
      pins_(std::move(pins)),
      constraints_(std::move(constraints)),
      has_uv_(environment.find_program("uv").has_value()) {
  for (StackWheel& wheel : wheels) wheels_.push_back(read_wheel(std::move(wheel)));
}

bool Installer::chooses_as_usual() const {
  static const Strings places = split("*INDEX *INDEX_URL *FIND_LINKS *CONFIG_FILE UV_NO_CONFIG", ' ');
  static const Strings rules = split(
      "*_BINARY* *_NO_DEPS *_REQUIRE_HASHES PIP_REQUIREMENT UV_OVERRIDE UV_EXCLUDE* UV_TORCH_BACKEND UV_OFFLINE", ' ');
  Variables usual = current_variables();
  set_installer_variables(usual, environment_.spec().indexes);
  const auto is_usual = [&](const Variables::value_type& variable) {
    const auto& [name, value] = variable;
    if (value.empty() || (!name.starts_with("PIP_") && !name.starts_with("UV_"))) return true;
    if (name == "UV_OFFLINE" && environment_.spec().indexes.no_index) return true;
    return matches_any(places, name) ? value == value_of(usual, name) : !matches_any(rules, name);
  };
  return !environment_.spec().indexes.has_other_rules && std::ranges::all_of(environment_.variables(), is_usual);
}

void Installer::link(std::unique_ptr<LinkedWheels> linked, const std::vector<ChosenWheel>& chosen, bool is_all) {
  linked_ = std::move(linked);
  const auto installed = installed_folders(environment_);
  Strings done;
  const auto add = [&](const fs::path& path, const std::string& sha256) {
    const auto name = packaging::WheelName::parse(path.filename().string());
    const std::string record =
        installed.contains(name.project()) ? read_installed_record(environment_, name.project()) : "";
    const bool is_linked = with_context(path.filename().string(), [&] { return linked_->add(path, sha256, record); });
    if (is_linked) done.push_back(name.project() + "==" + name.version.to_string());
    is_all = is_all && is_linked;
    return is_linked;
  };
  for (const ChosenWheel& wheel : chosen) add(wheel.path, wheel.sha256);
  for (TrackedWheel& tracked : wheels_) {
    if (!tracked.wheel.sha256.empty() && add(tracked.wheel.path, tracked.wheel.sha256)) note_installed(tracked);
  }
  if (!done.empty()) environment_.log().line("Installed from the store: " + join(done, ", "));
  // Only the installer knows what the machine's own constraints say.
  const auto is_set = [&](const std::string& name) { return !value_of(environment_.variables(), name).empty(); };
  needs_no_index_ = is_all && std::ranges::none_of(Strings{"PIP_CONSTRAINT", "UV_CONSTRAINT"}, is_set);
}

void Installer::note_installed(TrackedWheel& tracked) {
  tracked.installed_record = read_installed_record(environment_, tracked.project);
  write_file_atomic(stamp_file(environment_, tracked.project),
                    tracked.record_digest + sha256_hex(tracked.installed_record));
}

Variables Installer::variables_for_other_installers(const Strings& brought, const Strings& build_requirements) const {
  if (wheels_.empty()) return {};
  const auto write = [&](const std::string& name, const Strings& lines) {
    write_file_atomic(environment_.spec().scratch / name, join(lines, "\n") + "\n");
    return file_url(environment_.spec().scratch / name);
  };
  Strings lines = mapped(wheels_, [&](const TrackedWheel& tracked) {
    return tracked.project + " @ " + file_url(installable_path(tracked.wheel.path, environment_));
  });
  const std::string for_all = write("stack-constraints.txt", lines);
  for (const std::string& line : constraint_lines(build_requirements)) {
    const std::string pin = replace_all(line, constraint_mark, "");
    if (contains(pins_, pin) && contains(brought, packaging::project_required_by(pin))) lines.push_back(pin);
  }
  const std::string for_builds = write("build-constraints.txt", lines);

  Variables variables{{"WHEELYARD_BUILD_CONSTRAINT", for_builds}};
  for (const std::string& name : constraint_variables(true)) {
    std::string files = value_of(environment_.variables(), name);
    // pip gives its constraints to a build only while there are no build constraints.
    if (name == "PIP_BUILD_CONSTRAINT" && files.empty()) files = value_of(environment_.variables(), "PIP_CONSTRAINT");
    variables[name] = trim(files + " " + (contains(constraint_variables(false), name) ? for_all : for_builds));
  }
  write_file_atomic(environment_.site_packages() / "wheelyard-isolation.pth", data::isolation_pth);
  return variables;
}

void Installer::install(const Strings& requirements, const fs::path& folder) {
  install_lines(requirements, folder, true);
  environment_.supplies().adapt_programs(environment_.venv());
}

void Installer::install_after(const Strings& requirements, const fs::path& folder) {
  install_lines({}, folder, true);
  install_lines(requirements, folder, false);
  environment_.supplies().adapt_programs(environment_.venv());
}

Strings Installer::command(const std::string& verb) const {
  const std::string python = environment_.venv_python().string();
  if (has_uv_) return {"uv", "pip", verb, "--python", python};
  // -I makes Python ignore PYTHONIOENCODING, and Windows' code page cannot encode every path.
  return on_windows ? Strings{python, "-I", "-Xutf8", "-m", "pip", verb} : Strings{python, "-I", "-m", "pip", verb};
}

// uv's cache does not notice a local file that is replaced at the same version, nor for some minutes a new release of
// what has no pin. It takes its earlier build of a folder for as long as the pyproject.toml is the same.
bool Installer::may_get_stale_files(const Strings& lines) const {
  Strings fixed = mapped(wheels_, &TrackedWheel::project);
  for (const std::string& pin : pins_) fixed.push_back(packaging::Requirement::parse(pin).project());
  const auto has_open_requirement = [&](const TrackedWheel& tracked) {
    return std::ranges::any_of(without_projects(tracked.requirements, fixed), [&](const std::string& line) {
      return !tracked.wheel.extras.empty() || !glob_match("*;*extra*", line);
    });
  };
  const auto is_local = [](const std::string& place) { return !local_path_of(place).empty(); };
  return !environment_.variables().contains("UV_OFFLINE") &&
         (environment_.spec().fresh || std::ranges::any_of(lines, names_local_project) ||
          std::ranges::any_of(environment_.spec().indexes.places(), is_local) ||
          std::ranges::any_of(wheels_, has_open_requirement));
}

ProcessResult Installer::run_installer(const Strings& lines, const fs::path& folder, const Strings& flags) {
  // The files are temporary, because a line may hold credentials.
  const TempDir files(environment_.spec().scratch);
  Strings argv = command("install");
  if (!has_uv_) argv.insert(argv.end(), {"--no-compile", "--progress-bar=off"});
  if (has_uv_ && environment_.spec().indexes.no_index) argv.emplace_back("--no-index");
  if (!has_uv_ && environment_.spec().fresh) argv.emplace_back("--no-cache-dir");
  if (has_uv_ && may_get_stale_files(lines) && !contains(flags, "--no-cache-dir")) argv.emplace_back("--refresh");
  // Through a hard link, a step could change uv's cache, and nothing would notice.
  if (has_uv_ && !on_windows && !environment_.variables().contains("UV_LINK_MODE"))
    argv.emplace_back("--link-mode=copy");
  append(argv, flags);
  append(argv, write_requirements(lines, files.path()));
  const Strings shown = filtered(lines, [](const std::string& line) { return !line.starts_with(constraint_mark); });
  environment_.log().line("Installing " + join(shown, ", "));
  // uv reads the settings of any project that contains its working folder. So it runs in "/", unless a line may be a
  // relative path.
  const bool has_path =
      std::ranges::any_of(shown, [](const std::string& line) { return !parse_requirement_line(line); });
  // The constraints are among the lines. Their files may have relative paths, or name the stack's own packages.
  Variables cleared;
  for (const std::string& name : constraints_.empty() ? Strings() : constraint_variables(true)) cleared[name] = "";
  return environment_.run(argv, {.folder = has_path ? folder : "/", .variables = cleared});
}

bool Installer::is_satisfied(const Strings& requirements) const {
  const auto installed = installed_packages(environment_);
  return std::ranges::all_of(requirements, [&](const std::string& line) {
    const auto wanted = parse_requirement_line(line);
    if (!wanted || !wanted->extras.empty() || !wanted->url.empty() || !installed.contains(wanted->project()))
      return false;
    const auto version = packaging::Version::try_parse(installed.at(wanted->project()));
    return version && wanted->specifiers.contains(*version);
  });
}

// A wheel that a reused environment already has is not installed again. That would change the times of its headers, and
// everything that includes them would be rebuilt.
Strings Installer::stack_wheel_lines(const Strings& requirements) {
  Strings lines;
  for (const TrackedWheel& tracked : wheels_) {
    Strings extras = tracked.wheel.extras;
    for (const std::string& line : requirements) {
      const auto replaced = parse_requirement_line(line);
      if (!replaced || replaced->project() != tracked.project) continue;
      for (const std::string& extra : replaced->extras) add_unique(extras, extra);
    }
    const std::string record = read_installed_record(environment_, tracked.project);
    const fs::path stamp = stamp_file(environment_, tracked.project);
    const bool is_installed = try_read_file(stamp) == tracked.record_digest + sha256_hex(record);
    if (!is_installed && !record.empty()) {
      Strings uninstall = command("uninstall");
      if (!has_uv_) uninstall.emplace_back("--yes");
      uninstall.push_back(tracked.project);
      environment_.require(environment_.run(uninstall, {.folder = "/"}), "removing the earlier " + tracked.project);
    }
    lines.push_back(
        tracked.project + (extras.empty() ? "" : "[" + join(extras, ",") + "]") +
        (is_installed ? "==" + tracked.version : " @ " + file_url(installable_path(tracked.wheel.path, environment_))));
  }
  return lines;
}

// Pins are resolved before the build, when the requirements of the stack's wheels and of the back end are not known
// yet. A pin that conflicts with those is dropped with a warning.
Strings Installer::constraint_lines(const Strings& requirements) const {
  std::vector<packaging::Requirement> demands;
  const packaging::Interpreter target{.python = environment_.python().name};
  auto markers = packaging::marker_environment({target.interpreter(), target.abi(), "any"});
  markers.erase("extra");
  const auto demand = [&](const Strings& lines) {
    for (const std::string& line : lines) {
      const auto requirement = parse_requirement_line(line);
      if (requirement && requirement->may_apply(markers)) demands.push_back(*requirement);
    }
  };
  demand(requirements);
  demand(mapped(constraints_, [](const std::string& line) { return replace_all(line, constraint_mark, ""); }));
  for (const TrackedWheel& tracked : wheels_) demand(tracked.requirements);

  Strings lines = constraints_;
  for (const std::string& line : pins_) {
    const auto pin = packaging::Requirement::parse(line);
    const auto version = packaging::Version::try_parse(pin.specifiers.empty() ? "" : pin.specifiers.clauses[0].operand);
    const auto* conflict = find_first(demands, [&](const packaging::Requirement& other) {
      return other.project() == pin.project() && version &&
             (!other.url.empty() || !other.specifiers.contains(*version));
    });
    if (conflict == nullptr) {
      lines.push_back(std::string(constraint_mark) + line);
    } else {
      environment_.log().line(fmt::format("warning: the lock's {} gives way to {}", line, conflict->to_string()));
    }
  }
  return lines;
}

void Installer::install_lines(const Strings& requirements, const fs::path& folder, bool isolated) {
  check_stack_wheels();
  append(asked_, requirements);
  const bool is_first = !std::exchange(has_installed_, true);
  const bool needs_no_index = std::exchange(needs_no_index_, false);
  const bool has_stack_wheels =
      std::ranges::all_of(wheels_, [](const TrackedWheel& tracked) { return !tracked.installed_record.empty(); });
  // A linked wheel may still lack what it requires.
  const bool lacks_nothing = !is_first || (wheels_.empty() && !linked_) || (wheels_.empty() && requirements.empty());
  if (has_stack_wheels && (needs_no_index || (lacks_nothing && is_satisfied(requirements)))) return;
  const Strings projects = mapped(wheels_, &TrackedWheel::project);
  Strings lines = without_projects(requirements, projects);
  const std::string hint =
      wheels_.empty() ? "the installer's own message is in the log"
                      : fmt::format("they must accept the stack's {}, which nothing may replace", join(projects, ", "));

  // If one line has a hash, installers demand a hash for every line. So those lines are installed first, by themselves.
  if (std::ranges::any_of(lines, has_hash)) {
    const Strings hashed = filtered(lines, [](const auto& line) { return has_hash(line) || is_option_line(line); });
    environment_.require(run_installer(hashed, folder, {"--no-deps", "--require-hashes"}),
                         "installing the requirements");
    std::erase(lines, "--require-hashes");
    for (std::string& line : lines) line = line.substr(0, line.find(" --hash"));
  }
  append(lines, without_projects(constraint_lines(lines), projects));
  append(lines, stack_wheel_lines(requirements));
  // An installer's cache may hold a wheel that was built against another stack.
  Strings flags = isolated ? Strings() : Strings{"--no-build-isolation", "--no-cache-dir"};
  // uv would keep the tested wheel for good, and it is never installed from that path again.
  if (has_uv_ && needs_no_index) flags = {"--no-cache-dir"};
  // It would also ask the indexes about what is installed already.
  if (has_uv_ && needs_no_index && !environment_.spec().indexes.no_index) flags.emplace_back("--no-index");
  ProcessResult result = run_installer(lines, folder, flags);
  // Without isolation, nothing installs setuptools for an sdist that assumes it.
  if (!result.ok() && !isolated && !installed_packages(environment_).contains("setuptools") &&
      result.err.find("setuptools") != std::string::npos) {
    install_lines({"setuptools", "wheel"}, folder, true);
    result = run_installer(lines, folder, flags);
  }
  environment_.require(result, "installing the requirements", hint);

  for (TrackedWheel& tracked : wheels_) {
    if (tracked.installed_record.empty()) note_installed(tracked);
  }
  check_stack_wheels();
}

Strings Installer::open_requirements() const {
  const auto folders = installed_folders(environment_);
  std::multimap<std::string, packaging::Requirement> demands;
  const auto demand = [&](const Strings& lines) {
    for (const std::string& line : lines) {
      const auto requirement = parse_requirement_line(replace_all(line, constraint_mark, ""));
      if (requirement) demands.emplace(requirement->project(), *requirement);
    }
  };
  demand(asked_);
  demand(constraints_);
  for (const auto& [project, folder] : folders) {
    try {
      demand(packaging::Metadata::parse(read_file(folder / "METADATA")).get_all("Requires-Dist"));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a build may install anything
    }
  }

  const auto pins = mapped(pins_, [](const std::string& line) { return packaging::Requirement::parse(line); });
  Strings open;
  for (const auto& installed : installed_packages(environment_)) {
    const std::string& project = installed.first;
    const auto version = packaging::Version::try_parse(installed.second);
    const auto pins_it = [&](const auto& pin) { return pin.project() == project && pin.specifiers.contains(*version); };
    if (!version || !demands.contains(project) || find_by(wheels_, &TrackedWheel::project, project) != nullptr ||
        std::ranges::any_of(pins, pins_it) || fs::exists(folders.at(project) / "direct_url.json")) {
      continue;
    }
    Strings clauses{">=" + version->without_local().to_string()};
    for (auto [at, end] = demands.equal_range(project); at != end; ++at) {
      // One with a marker may not apply, unless it names just the version that was installed.
      const packaging::SpecifierSet& limits = at->second.specifiers;
      if (!limits.contains(*version) || (at->second.marker && !limits.is_exact())) continue;
      for (const packaging::Specifier& clause : limits.clauses) {
        if (!clause.op.starts_with('>')) add_unique(clauses, clause.op + clause.operand);
      }
    }
    open.push_back(project + join(clauses, ","));
  }
  return open;
}

void Installer::check_stack_wheels() const {
  for (const TrackedWheel& tracked : wheels_) {
    if (tracked.installed_record.empty()) continue;
    const std::string record = read_installed_record(environment_, tracked.project);
    if (record == tracked.installed_record || payload_of(record) == payload_of(tracked.installed_record)) continue;
    const std::string now = installed_packages(environment_)[tracked.project];
    throw Error(fmt::format("the stack's {} {} was {}", tracked.project, tracked.version,
                            now.empty() ? "uninstalled" : "replaced by another build, of version " + now),
                "nothing may be installed over a needed wheel: drop that command, or give it --no-deps");
  }
}

}  // namespace wheelyard::environment
