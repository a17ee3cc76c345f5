#include "run/steps/wheel_scripts.hpp"

#include <fmt/core.h>

#include <set>

#include "environment/install/constraints.hpp"
#include "packaging/tag.hpp"
#include "plan/peers.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::run {
namespace {

fs::path private_copy(const fs::path& wheel, const fs::path& folder) {
  fs::path copy = folder / wheel.filename();
  write_file_atomic(copy, InputFile(wheel));
  return copy;
}

fs::path only_wheel_in(const fs::path& folder, const std::string& key) {
  const std::vector<fs::path> files = files_matching(folder, "*.whl");
  if (files.size() == 1) return files.front();
  const Strings names = mapped(files, [](const fs::path& file) { return file.filename().string(); });
  throw Error(files.empty() ? key + " left no wheel in {out}"
                            : fmt::format("{} left several wheels in {{out}}: {}", key, join(names, ", ")),
              "it must leave exactly one there");
}

void require_fitting_wheel(const fs::path& file, const fs::path& given, const stack::Cell& cell) {
  const wheel::Wheel made(file);
  const packaging::WheelName before = packaging::WheelName::parse(given.filename().string());
  if (const Strings faults = wheel::naming_faults(made); !faults.empty()) throw Error(join(faults, "; "));
  if (made.name().project() != before.project() || made.name().version != before.version) {
    throw Error("it has another name or version than " + given.filename().string(),
                "use 'rename' and 'version' for that, so that the other packages know of it");
  }
  if (!plan::wheel_serves(made.file_name(), cell, cell)) throw Error("it is not for Python " + cell.python);
}

std::string first_added_library(const fs::path& before, const fs::path& after) {
  const Strings files = wheel::Wheel(before).files();
  const std::set<std::string> known(files.begin(), files.end());
  for (const std::string& member : wheel::Wheel(after).files()) {
    if (!known.contains(member) && matches_any({"*.so", "*.so.*", "*.dll", "*.dylib", "*.dylibs/*"}, to_lower(member)))
      return member;
  }
  return {};
}

}  // namespace

fs::path RepairScripts::change(const stack::Template& script, const std::string& key, const fs::path& wheel) {
  return script.empty() ? wheel : run(script, key, wheel, "out");
}

fs::path RepairScripts::convert(const stack::Template& script, const std::string& key, const fs::path& wheel) {
  return run(script, key, wheel, "in");
}

fs::path RepairScripts::run(const stack::Template& script, const std::string& key, const fs::path& wheel,
                            const char* input_folder) {
  const stack::Settings& settings = *step_.package.settings;
  const fs::path folder = step_.folder() / "scripts" / key;
  make_folders(folder / "out");
  stack::Placeholders values = environment_.values();
  values["out"] = (folder / "out").string();
  values["wheel"] = private_copy(wheel, folder / input_folder).string();
  values["version"] = packaging::WheelName::parse(wheel.filename().string()).version.to_string();
  environment::Environment& runner = environment_.runner();
  const fs::path project = fs::path(values.at("source")) / settings.source.subdirectory;
  // An environment that the build has started writes to the build's log.
  const bool logs_elsewhere = &runner.log() != step_.log.file().get();
  const ProcessResult result =
      runner.run_script(script.script(settings.build.shell, values),
                        {.folder = project, .capture = logs_elsewhere, .merge_outputs = logs_elsewhere});
  if (logs_elsewhere) {
    step_.log.line("$ " + std::string(trim(script.written())));
    step_.log.file()->write(result.out);
  }
  if (!result.ok()) step_.log.take_excerpt();
  runner.require(result, key, "it runs in the build's environment, to which 'build.requires' can add tools");
  const fs::path made = only_wheel_in(folder / "out", key);
  with_context(
      fmt::format("{} left the wheel {}", key, made.filename().string()),
      [&] { require_fitting_wheel(made, wheel, step_.package.cell()); }, "correct the script");
  if (added_library_.empty()) added_library_ = first_added_library(wheel, made);
  // The script may have left a link, or a file that has another name elsewhere.
  return private_copy(made, folder / "result");
}

void RepairScripts::finish(RepairResult& result) const {
  const fs::path wheel = step_.folder() / result.wheel.filename();
  if (wheel != result.wheel) link_or_copy(result.wheel, wheel);
  result.wheel = wheel;
  remove_tree(step_.folder() / "scripts");
  // An image and its mounts are in the key, but nothing tells from where on the host a script took a library.
  if (added_library_.empty() || !step_.package.settings->build.image.empty()) return;
  step_.log.line("the repair is not cached, because a script added " + added_library_);
  result.may_be_cached = false;
  result.needs_build_tree = true;
}

void run_check_scripts(const StepArgs& step) {
  const stack::Settings& settings = *step.package.settings;
  const stack::Check& check = settings.check;
  const bool is_abi3 = glob_match("*-*abi3*-*", step.wheel().record.tag);
  if (check.command.empty() && (check.abi3_command.empty() || !is_abi3)) return;
  StepEnvironment::Options options = build_environment_options(step, false);
  options.folder = step.folder() / "scripts";
  options.only_inputs = false;
  options.more_templates = check.scripts();
  options.values["wheel"] = private_copy(step.wheel().path, step.folder() / "wheel").string();
  options.values["version"] = step.wheel().record.version;
  StepEnvironment environment(step, options);
  if (!check.requirements.empty()) {
    environment::Installer(environment.runner(), {}, step.resolver.pins_of_check(step.package).value(),
                           environment::read_constraints(environment.runner(), false, environment.working_folder()))
        .install(check.requirements, environment.working_folder());
  }
  constexpr const char* hint = "its environment has only 'check.requires'";
  environment.run(check.command, "check.command", hint);
  if (is_abi3) environment.run(check.abi3_command, "check.abi3-command", hint);
}

}  // namespace wheelyard::run
