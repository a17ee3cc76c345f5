#include <fmt/core.h>

#include <set>

#include "run/data/installed_first.py.hpp"
#include "run/passed_tests.hpp"
#include "run/steps.hpp"
#include "wheel/layout.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::run {
namespace {

void prefer_installed_wheels(StepContext& step, StepEnvironment& site) {
  std::set<std::string> names;
  for (const plan::FinishedWheel& product : step.run.products_of(step.unit, step.unit.with_run_needs())) {
    for (const std::string& member : wheel::Wheel(product.path).files()) {
      if (const auto path = wheel::within_site(wheel::installed_path(member))) {
        names.insert(path->substr(0, path->find_first_of("/.")));
      }
    }
  }
  const std::string module = "_wheelyard_installed_first";
  const fs::path folder = site.environment().site_packages();
  write_file_atomic(folder / (module + ".py"), data::installed_first_py);
  write_file_atomic(folder / (module + ".txt"), join(names, "\n"));
  write_file_atomic(folder / (module + ".pth"), "import " + module + "\n");
}

void import_modules(StepEnvironment& site, const Strings& modules) {
  if (modules.empty()) return;
  // One process, in the order given: a framework's import may load what the next one links.
  Strings argv{"python", "-c", "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"};
  append(argv, modules);
  environment::Environment& environment = site.environment();
  environment.require(environment.run(argv, {.folder = site.working_folder()}), "importing " + join(modules, ", "),
                      "the test environment has only the wheel, what it requires and 'test.requires'");
}

void run_test(StepContext& step, StepEnvironment& site, const stack::Test& test) {
  const std::string key = test.name.empty() ? "test" : "tests." + test.name;
  site.install();
  prefer_installed_wheels(step, site);
  if (!test.probe.empty() && !site.probe("probe", test.probe, step.record)) {
    if (test.needs_hardware) return step.skip(fmt::format("no hardware: '{}' failed", trim(test.probe.written())));
    throw Error(key + ".probe failed", "set 'needs-hardware = true' to skip the test on machines without the device");
  }
  if (!test.requires_after.empty()) {
    site.installer().install_after(stack::texts(test.requires_after, site.values()), step.run.workspace.root());
  }
  import_modules(site, test.imports);
  site.run(test.command, key + ".command");
  site.installer().check_stack_wheels();
}

}  // namespace

StepEnvironment::Options test_site_options(StepContext& step, const stack::Test& test) {
  const plan::FinishedWheel product = step.run.products.find(step.unit.id()).value();
  return {.folder = step.run.workspace.step_folder(step.unit.id() + "/" + stack::title_of(test)),
          .test = &test,
          .values = {{"wheel", product.path.string()}, {"version", product.record.version}}};
}

void test_step(StepContext& step) {
  const stack::Test& test = *step.planned.test;
  const auto key = test_key(step);
  if (key && reuse_pass(step, *key)) return;
  note_pass(step, std::nullopt);
  remove_tree(step.run.workspace.artifacts(step.planned.id));
  if (const Strings missing = environment::missing_devices(test.devices); test.needs_hardware && !missing.empty()) {
    return step.skip("no hardware: this machine lacks " + join(missing, ", "));
  }
  step.announce({});
  {
    StepEnvironment site(step, test_site_options(step, test));
    site.with_evidence(step, [&] { run_test(step, site, test); });
  }
  stack::discard_folder(step.folder());
  note_pass(step, key);
}

}  // namespace wheelyard::run
