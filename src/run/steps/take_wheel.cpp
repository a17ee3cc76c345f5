#include "run/steps/take_wheel.hpp"

#include <fmt/core.h>

#include "wheel/verify.hpp"

namespace wheelyard::run {
namespace {

Error missing_wheel_error(const plan::Handover& handover, const stack::PackageInCell& package) {
  for (const char* title : {"build", "repair"}) {
    const auto result = handover.result(package, title, "");
    if (!result || result->state != report::State::failed) continue;
    return Error(fmt::format("its {} failed in an earlier run: {}", title, result->error), "see that run's log");
  }
  return Error(fmt::format("there is no wheel in {}", stack::path_for_user(handover.folder_of(package))),
               "run the build stage first, or copy its .wheelyard/handover here");
}

}  // namespace

fs::path take_source_wheel(const StepArgs& step) {
  const plan::Handover handover(step.workspace.handover());
  handover.clear(step.package);
  const fs::path file = step.resolver.sources().fetch_file(step.package);
  fs::path taken = handover.folder_of(step.package) / file.filename();
  if (step.package.settings->source.local) {
    // With a link, a later change to the user's file would change the wheel that was tested.
    write_file_atomic(taken, InputFile(file));
    if (const Strings faults = wheel::verify(wheel::Wheel(file)); !faults.empty()) step.log.warn(faults.front());
  } else {
    link_or_copy(file, taken);
  }
  return taken;
}

plan::FinishedWheel take_handed_over_wheel(const StepArgs& step) {
  const plan::Handover handover(step.workspace.handover());
  const auto wheel = handover.wheel(step.package);
  if (!wheel) throw missing_wheel_error(handover, step.package);
  const std::string& file = wheel->record.file;
  const std::string difference = plan::difference_between(handover.lock(wheel->lock), step.resolver.lock());
  if (!difference.empty()) {
    throw Error(fmt::format("{} was built from another lock, which differs in {}", file, difference),
                "give every stage the same --lock, or run the build stage again");
  }
  for (const auto& [name, identity] : wheel->needs) {
    if (step.wheels.contains(name) && step.wheels.at(name).identity == identity) continue;
    throw Error(fmt::format("{} was made with another wheel of {} than the one handed over", file, name),
                "run the build stage again");
  }
  plan::Handover::verify(*wheel);
  return *wheel;
}

}  // namespace wheelyard::run
