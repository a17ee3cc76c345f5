#include "run/freeze.hpp"

#include <fmt/core.h>

#include <atomic>

#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "environment/provision/python.hpp"
#include "environment/provision/visual_studio.hpp"
#include "lock/versions.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {
namespace {

// Look-ups wait on the network, not on the processor.
constexpr unsigned look_up_threads = 8;

// The unit's source, and those that it reads. A placed source may have its pin in the tree that it goes into.
void freeze_sources(lock::InputResolver& resolver, const stack::PackageInCell& unit) {
  Strings names{unit.name()};
  for (size_t i = 0; i < names.size(); ++i) {
    resolver.sources().locked(unit.sibling(names[i]));
    for (const std::string& name : unit.resolved->source_needs(names[i])) add_unique(names, name);
  }
}

template <class Body, class OnError>
void attempt(Body&& body, OnError&& on_error) {
  try {
    body();
  } catch (const Error& error) {
    if (!on_error(error)) throw;
  }
}

void freeze_step(lock::InputResolver& resolver, const plan::PlannedStep& step) {
  const stack::PackageInCell& unit = step.unit;
  if (step.action == plan::Action::take) freeze_sources(resolver, unit);
  if (!step.machine || step.stage == report::Stage::repair) return;
  const stack::Step& machine = *step.machine;
  if (!machine.image.empty()) {
    resolver.engine();
    resolver.image(machine, unit.cell());
  } else if (machine.activate.empty() && machine.setup.empty()) {
    environment::find_host_python(unit.cell().python, unit.cell().arch);
  }
  if (const std::string& studio = unit.settings->build.visual_studio;
      step.stage == report::Stage::build && !studio.empty()) {
    environment::find_visual_studio(studio);
  }
  if (step.stage == report::Stage::image) return;
  freeze_sources(resolver, unit);
  resolver.requirements(unit, step.test);
  if (step.stage != report::Stage::build) return;
  resolver.sources().content_id(unit);
  lock::stated_version(resolver, unit);
}

}  // namespace

bool freeze_for_run(const stack::Request& request, const plan::Plan& plan, lock::InputResolver& resolver) {
  std::atomic<bool> whole = true;
  parallel_for(plan.steps.size(), look_up_threads, [&](size_t index) {
    const plan::PlannedStep& step = plan.steps[index];
    attempt([&] { freeze_step(resolver, step); },
            [&](const Error&) {
              whole = false;
              return request.keep_going || step.allow_failure;
            });
  });
  return whole;
}

stack::Lock make_lock(const stack::Request& request) {
  const plan::Plan plan = plan::lay_out(request, [](const plan::PlannedCell&) { return ""; });
  plan::register_secrets(plan);
  lock::InputResolver resolver(request, plan::look_up_options(request.stack, lock::LookUpOptions::Mode::fresh));
  Memo<bool> warned;
  const auto warn = [&](const Error& error) {
    return warned.get(error.what(), [&] {
      console::warning(mask_secrets(fmt::format("left for the run to look up: {}", error.what())));
      return true;
    });
  };
  parallel_for(plan.steps.size(), look_up_threads, [&](size_t index) {
    const plan::PlannedStep& step = plan.steps[index];
    if (!step.unit.settings) return;
    freeze_sources(resolver, step.unit);
    if (!step.machine) return;
    attempt([&] { resolver.requirements(step.unit, step.test); }, warn);
    if (step.machine->image.empty() || step.machine->recipe) return;
    attempt([&] { resolver.image(*step.machine, step.unit.cell()); }, warn);
  });
  return resolver.lock();
}

std::optional<stack::Lock> lock_of_handover(const stack::Request& request) {
  const plan::Handover handover(stack::Workspace(request.stack).handover());
  std::optional<stack::Lock> merged;
  Strings seen;
  for (const stack::Cell& cell : request.cells) {
    const stack::ResolvedCell resolved = request.stack.resolve(cell);
    for (const stack::Settings& package : resolved.packages) {
      const auto product = handover.product({&resolved, &package});
      if (!product || contains(seen, product->lock)) continue;
      seen.push_back(product->lock);
      stack::Lock lock = handover.lock(product->lock);
      if (!merged) merged = lock;
      merged->sources.merge(lock.sources);
      merged->requirements.merge(lock.requirements);
      merged->images.merge(lock.images);
    }
  }
  return merged;
}

}  // namespace wheelyard::run
