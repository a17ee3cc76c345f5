#include "run/steps/finished_wheel.hpp"

#include "base/io/hash.hpp"
#include "plan/origin.hpp"
#include "wheel/edit.hpp"

namespace wheelyard::run {

plan::FinishedWheel describe_finished_wheel(const FinishArgs& args) {
  const StepArgs& step = args.step;
  const stack::PackageInCell& package = step.package;
  const wheel::Wheel wheel(args.wheel);
  plan::FinishedWheel finished{.record = {.package = package.name(),
                                          .cells = {package.cell().id},
                                          .file = wheel.file_name(),
                                          .distribution = wheel.metadata().get("Name").value_or(wheel.name().name),
                                          .version = wheel.name().version.to_string(),
                                          .tag = wheel.name().tag_set(),
                                          .size = fs::file_size(args.wheel),
                                          .sha256 = args.sha256,
                                          .commit = step.resolver.sources().commit(package).value_or(""),
                                          .requirements = wheel.metadata().get_all("Requires-Dist")},
                               .path = args.wheel,
                               .identity = args.sha256,
                               .lock = args.lock_id,
                               .locked_sources = plan::digest_of_lock_and_sources(step.resolver, package, args.lock_id),
                               .incremental = args.incremental};
  finished.set_recipe(args.inputs);
  if (!package.settings->is_built()) return finished;
  Strings needs = package.resolved->build_closure(package.name());
  append(needs, package.resolved->run_closure(package.name()));
  for (const std::string& name : needs) finished.needs[name] = step.wheels.at(name).identity;
  return finished;
}

plan::FinishedWheel hand_over(const StepArgs& step, plan::FinishedWheel finished, unsigned respin) {
  const plan::Handover handover(step.workspace.handover());
  const std::string tag = std::to_string(respin);
  if (respin != 0 && step.package.settings->is_built() &&
      packaging::WheelName::parse(finished.record.file).build != tag) {
    finished.path =
        wheel::edit_wheel(wheel::Wheel(finished.path), {.build_tag = tag}, handover.folder_of(step.package), step.jobs);
    finished.record.file = finished.path.filename().string();
    finished.record.size = fs::file_size(finished.path);
    finished.record.sha256 = file_sha256_hex(finished.path);
  }
  return handover.put_wheel(step.package, std::move(finished));
}

}  // namespace wheelyard::run
