#include "run/freeze.hpp"

#include <fmt/core.h>

#include <atomic>

#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "environment/provision/python.hpp"
#include "environment/provision/visual_studio.hpp"
#include "environment/tools/emulator.hpp"
#include "plan/handover.hpp"
#include "plan/host.hpp"
#include "plan/placeholders.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {
namespace {

// Look-ups wait on the network, not on the processor.
constexpr unsigned look_up_threads = 8;

// The package's source, and those that it reads. These can form a cycle: a source that is placed in another's tree
// may have its pin there.
void freeze_sources(lock::InputResolver& resolver, const stack::PackageInCell& package) {
  Strings names{package.name()};
  for (size_t i = 0; i < names.size(); ++i) {
    resolver.sources().locked(package.sibling(names[i]));
    for (const std::string& name : package.resolved->source_needs(names[i])) add_unique(names, name);
  }
}

void freeze_step(lock::InputResolver& resolver, const plan::PlannedStep& step) {
  const stack::PackageInCell& package = step.package;
  if (step.action == plan::Action::take) freeze_sources(resolver, package);
  if (!step.environment || step.stage == report::Stage::repair) return;
  const stack::Step& settings = *step.environment;
  if (!settings.image.empty()) {
    resolver.engine();
    resolver.image(settings, package.cell());
  } else {
    if (lock::is_cross_built(package)) environment::find_qemu(package.cell().arch);
    if (!resolver.tools(package, step.test).value().python && settings.activate.empty() && settings.setup.empty()) {
      environment::find_host_python(package.cell().python, package.cell().arch);
    }
  }
  if (const std::string& studio = package.settings->build.visual_studio;
      step.stage == report::Stage::build && !studio.empty()) {
    environment::find_visual_studio(studio);
  }
  if (step.stage == report::Stage::image) return;
  freeze_sources(resolver, package);
  resolver.requirements(package, step.test);
  if (step.stage == report::Stage::check) resolver.pins_of_check(package);
  if (step.stage != report::Stage::build) return;
  resolver.pins_of_installed_set(package);
  resolver.sources().content_id(package);
  resolver.sources().histories().seen_by_build(package);
  resolver.stated_version(package);
}

}  // namespace

bool freeze_for_run(const stack::Request& request, const plan::Plan& plan, lock::InputResolver& resolver) {
  std::atomic<bool> is_complete = true;
  parallel_for(plan.steps.size(), look_up_threads, [&](size_t index) {
    const plan::PlannedStep& step = plan.steps[index];
    try {
      freeze_step(resolver, step);
    } catch (const Error&) {
      if (!request.keep_going && !step.allow_failure) throw;
      is_complete = false;
    }
  });
  return is_complete;
}

stack::Lock make_lock(const stack::Request& request) {
  const plan::Plan plan = plan::lay_out(request, [](const plan::PlannedCell&) { return ""; });
  plan::register_secrets(plan);
  lock::InputResolver resolver(request, plan::look_up_options(request.stack, lock::LookUpOptions::Mode::fresh));
  Memo<bool> warned;
  const auto attempt = [&](const auto& look_up) {
    try {
      look_up();
    } catch (const Error& error) {
      warned.get(error.what(), [&] {
        console::warning(mask_secrets(fmt::format("left for the run to look up: {}", error.what())));
        return true;
      });
    }
  };
  parallel_for(plan.steps.size(), look_up_threads, [&](size_t index) {
    const plan::PlannedStep& step = plan.steps[index];
    if (!step.package.settings) return;
    freeze_sources(resolver, step.package);
    if (!step.environment) return;
    attempt([&] { resolver.tools(step.package, step.test); });
    attempt([&] { resolver.requirements(step.package, step.test); });
    if (step.stage == report::Stage::check) attempt([&] { resolver.pins_of_check(step.package); });
    if (step.stage == report::Stage::build) {
      attempt([&] { resolver.pins_of_installed_set(step.package); });
      attempt([&] { resolver.sources().histories().seen_by_build(step.package); });
    }
    if (step.environment->image.empty() || step.environment->recipe) return;
    attempt([&] { resolver.image(*step.environment, step.package.cell()); });
  });
  // In CI, another job may build for hours before the one with such a placeholder starts.
  plan::require_known_placeholders(plan, resolver);
  return resolver.lock();
}

std::optional<stack::Lock> lock_of_handover(const stack::Request& request) {
  const plan::Handover handover(stack::Workspace(request.stack).handover());
  std::optional<stack::Lock> merged;
  Strings seen;
  for (const stack::Cell& cell : request.cells) {
    const stack::ResolvedCell resolved = request.stack.resolve(cell);
    for (const stack::Settings& package : resolved.packages) {
      const auto wheel = handover.wheel({&resolved, &package});
      if (!wheel || contains(seen, wheel->lock)) continue;
      seen.push_back(wheel->lock);
      stack::Lock lock = handover.lock(wheel->lock);
      if (!merged) merged = lock;
      merged->sources.merge(lock.sources);
      merged->requirements.merge(lock.requirements);
      merged->images.merge(lock.images);
      merged->tools.merge(lock.tools);
      merged->histories.merge(lock.histories);
    }
  }
  return merged;
}

}  // namespace wheelyard::run
