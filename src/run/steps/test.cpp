// The test stage: installs a finished wheel and its needs into a new environment, and imports and tests it there.

#include <fmt/core.h>

#include "run/data/import_each.py.hpp"
#include "run/data/note_loaded.py.hpp"
#include "run/steps/oldest_import.hpp"
#include "run/steps/replaced_needs.hpp"
#include "run/steps/source_guard.hpp"
#include "run/steps/test_reach.hpp"
#include "stack/template_paths.hpp"

namespace wheelyard::run {
namespace {

void import_modules(const StepArgs& step, StepEnvironment& environment, const Strings& modules) {
  if (modules.empty()) return;
  environment::Environment& runner = environment.runner();
  const PythonHook importer(runner, "import_each", data::import_each_py);
  // One process, in the order given: a framework's import may load what the next one links.
  Strings argv{"python", "-m", importer.module()};
  append(argv, modules);
  const ProcessResult result = runner.run(argv, {.folder = environment.working_folder()});
  const size_t imported = importer.notes().size();
  const bool is_complete = imported >= modules.size();
  runner.require(result, "importing " + (is_complete ? join(modules, ", ") : modules[imported]),
                 "the test environment has only the wheel, what it requires and 'test.requires'");
  if (is_complete) return import_on_oldest_system(step, environment, importer, modules);
  throw Error(fmt::format("importing {} ended Python before the import was complete", modules[imported]),
              "a module must not exit, or replace its process, when it is imported");
}

// Returns why the test is skipped; empty if it passed.
std::string test_installed_wheel(const StepArgs& step, StepEnvironment& environment, const stack::Test& test) {
  const std::string key = test.name.empty() ? "test" : "tests." + test.name;
  const SourceGuard guard(step, environment);
  bool has_hardware = true;
  guard.watch_over([&] {
    has_hardware = test.probe.empty() || environment.probe("probe", test.probe, step.log.record());
    if (has_hardware || test.needs_hardware) return;
    throw Error(key + ".probe failed", "set 'needs-hardware = true' to skip the test on machines without the device");
  });
  if (!has_hardware) return fmt::format("no hardware: '{}' failed", trim(test.probe.written()));
  if (!test.requires_after.empty()) {
    const Strings lines = stack::requirement_texts(test.requires_after, step.workspace.root(), environment.values());
    guard.look_away_from([&] { environment.installer().install_after(lines, step.workspace.root()); });
  }
  guard.watch_over([&] { import_modules(step, environment, test.imports); });
  guard.watch_over([&] { environment.run(test.command, key + ".command"); });
  environment.installer().check_stack_wheels();
  return {};
}

}  // namespace

StepEnvironment::Options test_environment_options(const StepArgs& step) {
  return {.folder = step.folder(),
          .values = {{"wheel", step.wheel().path.string()}, {"version", step.wheel().record.version}}};
}

StepResult run_test(const StepArgs& step, bool may_be_reused) {
  remove_tree(step.workspace.artifacts(step.planned.id));
  const stack::Test& test = *step.planned.test;
  const Strings missing = environment::missing_devices(test.devices);
  if (test.needs_hardware && !missing.empty()) {
    return {.skipped = "no hardware: this machine lacks " + join(missing, ", ")};
  }
  step.log.announce();
  require_fitting_replacements(step);
  StepResult result;
  {
    StepEnvironment environment(step, test_environment_options(step));
    environment.with_evidence(step, [&] {
      environment.install(step);
      const auto replacements = installed_replacements(step, environment);
      for (const auto& [project, version] : replacements) {
        step.log.record().environment[project] = version;
        result.reasons.push_back(fmt::format("with {} {}", project, version));
      }
      const PythonHook loaded(environment.runner(), "note_loaded", data::note_loaded_py);
      if (may_be_reused) loaded.start();
      result.skipped = test_installed_wheel(step, environment, test);
      if (installed_replacements(step, environment) != replacements) {
        throw Error("the test changed the release of a need that 'replace-needs' had installed",
                    "nothing may be installed over a need: drop that command, or give it --no-deps");
      }
      if (may_be_reused) result.watches = reach_of_test(step, environment, loaded.notes());
      return result.skipped.empty();
    });
    environment.unlink_wheels();
  }
  stack::discard_folder(step.folder());
  return result;
}

}  // namespace wheelyard::run
