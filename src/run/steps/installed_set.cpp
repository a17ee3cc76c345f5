#include "run/steps/installed_set.hpp"

#include "packaging/name.hpp"
#include "plan/peers.hpp"

namespace wheelyard::run {

std::vector<lock::SetQuery::Supplied> supplied_wheels(const StepArgs& step, const Strings& packages) {
  return mapped(packages, [&](const std::string& name) {
    const report::WheelRecord& wheel = step.wheels.at(name).record;
    return lock::SetQuery::Supplied{packaging::normalize_name(wheel.distribution), wheel.version, wheel.requirements};
  });
}

InstalledWithNeeds installed_with_needs(const StepArgs& step, const std::string& file) {
  if (plan::is_pure_wheel(file)) return {};
  const stack::PackageInCell& package = step.package;
  lock::SetQuery query{.target = lock::interpreter_of(package),
                       .requirements = package.settings->add_requires,
                       .supplied = supplied_wheels(step, package.resolved->run_closure(package.name())),
                       .pins = step.resolver.pins_of_installed_set(package).value(),
                       .takes_newest = true,
                       .takes_recent_answers = true};
  // A need may require the package itself, as torch does triton.
  query.supplied.push_back({packaging::WheelName::parse(file).project()});
  const lock::InstalledSet set =
      step.resolver.installed_sets().find(query, step.resolver.sources().indexes(*package.settings));
  for (const std::string& failure : set.failures) step.log.warn(failure + "; its libraries are not known");
  return {mapped(set.wheels, &lock::IndexWheel::path), set.asked, set.failures.empty()};
}

}  // namespace wheelyard::run
