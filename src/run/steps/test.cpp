// The test stage: installs a finished wheel and its needs into a new environment, and imports and tests it there.

#include <fmt/core.h>

#include <set>

#include "run/data/installed_first.py.hpp"
#include "run/steps/step_environment.hpp"
#include "wheel/layout.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::run {
namespace {

// A test may run inside the source, where Python would import the package from the current folder.
void prefer_installed_wheels(const StepArgs& step, StepEnvironment& environment) {
  std::set<std::string> names;
  for (const fs::path& file : step.paths_of(step.package.with_run_needs())) {
    for (const std::string& member : wheel::Wheel(file).files()) {
      if (const auto path = wheel::within_site(wheel::installed_path(member))) {
        names.insert(path->substr(0, path->find_first_of("/.")));
      }
    }
  }
  const std::string module = "_wheelyard_installed_first";
  const fs::path folder = environment.runner().site_packages();
  write_file_atomic(folder / (module + ".py"), data::installed_first_py);
  write_file_atomic(folder / (module + ".txt"), join(names, "\n"));
  write_file_atomic(folder / (module + ".pth"), "import " + module + "\n");
}

void import_modules(StepEnvironment& environment, const Strings& modules) {
  if (modules.empty()) return;
  // One process, in the order given: a framework's import may load what the next one links.
  Strings argv{"python", "-c", "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"};
  append(argv, modules);
  environment::Environment& runner = environment.runner();
  runner.require(runner.run(argv, {.folder = environment.working_folder()}), "importing " + join(modules, ", "),
                 "the test environment has only the wheel, what it requires and 'test.requires'");
}

// Returns why the test is skipped; empty if it passed.
std::string install_and_test(const StepArgs& step, StepEnvironment& environment, const stack::Test& test) {
  const std::string key = test.name.empty() ? "test" : "tests." + test.name;
  environment.install(step);
  prefer_installed_wheels(step, environment);
  if (!test.probe.empty() && !environment.probe("probe", test.probe, step.log.record())) {
    if (test.needs_hardware) return fmt::format("no hardware: '{}' failed", trim(test.probe.written()));
    throw Error(key + ".probe failed", "set 'needs-hardware = true' to skip the test on machines without the device");
  }
  if (!test.requires_after.empty()) {
    environment.installer().install_after(stack::texts(test.requires_after, environment.values()),
                                          step.workspace.root());
  }
  import_modules(environment, test.imports);
  environment.run(test.command, key + ".command");
  environment.installer().check_stack_wheels();
  return {};
}

}  // namespace

StepEnvironment::Options test_environment_options(const StepArgs& step) {
  return {.folder = step.folder(),
          .values = {{"wheel", step.wheel().path.string()}, {"version", step.wheel().record.version}}};
}

StepResult run_test(const StepArgs& step) {
  remove_tree(step.workspace.artifacts(step.planned.id));
  const stack::Test& test = *step.planned.test;
  const Strings missing = environment::missing_devices(test.devices);
  if (test.needs_hardware && !missing.empty()) {
    return {.skipped = "no hardware: this machine lacks " + join(missing, ", ")};
  }
  step.log.announce();
  StepResult result;
  {
    StepEnvironment environment(step, test_environment_options(step));
    environment.with_evidence(step, [&] {
      result.skipped = install_and_test(step, environment, test);
      return result.skipped.empty();
    });
  }
  stack::discard_folder(step.folder());
  return result;
}

}  // namespace wheelyard::run
