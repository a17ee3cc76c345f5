#include "run/freeze.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "environment/machine/shell.hpp"
#include "environment/provision/python.hpp"
#include "environment/provision/visual_studio.hpp"
#include "run/versions.hpp"
#include "run/workspace.hpp"

namespace wheelyard::run {
namespace {

// Look-ups wait on the network, not on the processor.
constexpr unsigned look_up_threads = 8;

// The unit's source, and those that it reads. A placed source may have its pin in the tree that it goes into.
void freeze_sources(InputResolver& resolver, const PackageInCell& unit) {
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

void freeze_step(InputResolver& resolver, const PlannedStep& step) {
  const PackageInCell& unit = step.unit;
  if (step.action == Action::take) freeze_sources(resolver, unit);
  if (!step.machine || step.stage == Stage::repair) return;
  const stack::Step& machine = *step.machine;
  if (!machine.image.empty()) {
    resolver.engine();
    resolver.image(machine, unit.cell());
  } else if (machine.activate.empty() && machine.setup.empty()) {
    environment::find_host_python(unit.cell().python, unit.cell().arch);
  }
  if (const std::string& studio = unit.settings->build.visual_studio; step.stage == Stage::build && !studio.empty()) {
    environment::find_visual_studio(studio);
  }
  if (step.stage == Stage::image) return;
  freeze_sources(resolver, unit);
  resolver.requirements(unit, step.test);
  if (step.stage != Stage::build) return;
  resolver.sources().content_id(unit);
  stated_version(resolver, unit);
}

}  // namespace

void register_secrets(const Plan& plan) {
  Strings names;
  for (const PlannedCell& cell : plan.cells) {
    for (const stack::Settings& package : cell.resolved.packages) {
      for (const std::string& name : package.secrets) add_unique(names, name);
    }
  }
  for (const PlannedStep& step : plan.steps) {
    for (const std::string& name : step.destination ? step.destination->secrets : Strings{}) add_unique(names, name);
  }
  for (const std::string& name : names) {
    if (const auto value = get_env(name)) add_secret(*value);
  }
}

Plan plan_for_host(const Request& request, SkippedSteps skipped) {
  const stack::Stack& stack = request.stack;
  const std::string platform = stack::host_platform();
  const Handover handover(Workspace(stack, request.trial).handover());
  std::map<std::pair<std::string, stack::StringMap>, bool> answers;
  const auto skip_reason = [&](const PlannedCell& planned) -> std::string {
    const stack::Cell& cell = planned.resolved.cell;
    if (std::string reason = why_host_cannot_run(planned, request.stages, platform); !reason.empty()) return reason;
    // The condition is about the machine that builds.
    if (!request.stages.build) return request.stages.uses_wheels() ? handover.skipped(cell) : "";
    // An image would have brought the Python.
    const auto may_bring_python = [&](const std::string& name) {
      const stack::Build& build = planned.resolved.at(name).build;
      return !build.activate.empty() || !build.setup.empty();
    };
    if (stack.container_engine == "none" && std::ranges::none_of(planned.packages, may_bring_python) &&
        !environment::try_find_host_python(cell.python, cell.arch)) {
      return "this machine has no Python " + cell.python;
    }
    for (const std::string& name : planned.packages) {
      const stack::Template& condition = planned.resolved.at(name).skip_unless;
      if (condition.empty()) continue;
      stack::Placeholders values = stack.placeholders(cell, name);
      values["root"] = stack.root.string();
      const Script script = condition.script(planned.resolved.at(name).build.shell, values);
      const auto key = std::pair(script.text, script.data);
      if (!answers.contains(key)) answers[key] = environment::succeeds_on_host(script, stack.root);
      if (!answers[key]) return fmt::format("`{}` fails here", trim(condition.partial(values)));
    }
    return {};
  };
  Plan plan = lay_out(request, skip_reason, skipped);
  register_secrets(plan);
  return plan;
}

bool freeze_for_run(const Request& request, const Plan& plan, InputResolver& resolver) {
  std::atomic<bool> whole = true;
  parallel_for(plan.steps.size(), look_up_threads, [&](size_t index) {
    const PlannedStep& step = plan.steps[index];
    attempt([&] { freeze_step(resolver, step); },
            [&](const Error&) {
              whole = false;
              return request.keep_going || step.allow_failure;
            });
  });
  return whole;
}

stack::Lock make_lock(const Request& request) {
  const Plan plan = lay_out(request, [](const PlannedCell&) { return ""; });
  register_secrets(plan);
  InputResolver resolver(request, {.fresh = true});
  Memo<bool> warned;
  const auto warn = [&](const Error& error) {
    return warned.get(error.what(), [&] {
      console::warning(mask_secrets(fmt::format("left for the run to look up: {}", error.what())));
      return true;
    });
  };
  parallel_for(plan.steps.size(), look_up_threads, [&](size_t index) {
    const PlannedStep& step = plan.steps[index];
    if (!step.unit.settings) return;
    freeze_sources(resolver, step.unit);
    if (!step.machine) return;
    attempt([&] { resolver.requirements(step.unit, step.test); }, warn);
    if (step.machine->image.empty() || step.machine->recipe) return;
    attempt([&] { resolver.image(*step.machine, step.unit.cell()); }, warn);
  });
  return resolver.lock();
}

std::optional<stack::Lock> lock_of_handover(const Request& request) {
  const Handover handover(Workspace(request.stack).handover());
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
