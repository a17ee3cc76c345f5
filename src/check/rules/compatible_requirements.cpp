// The wheel's requirements must admit the versions of its providers, and theirs must admit the wheel.

#include <fmt/core.h>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// A pure or stable-ABI wheel often has one requirement per Python. Only the provider's tag can tell which one holds.
bool surely_applies(const packaging::Requirement& requirement, const packaging::WheelName& wheel,
                    const Package& provider) {
  packaging::MarkerEnvironment environment = packaging::marker_environment(wheel.tags().front());
  if (provider.wheel_name) environment.merge(packaging::marker_environment(provider.wheel_name->tags().front()));
  return !requirement.marker || requirement.marker->evaluate(environment).value_or(false);
}

}  // namespace

void compatible_requirements(const JudgedWheel& wheel, Reporter& report) {
  for (const Package* provider : wheel.installation.providers()) {
    if (provider->is_plain_folder()) continue;
    const auto require_admitted = [&](const Package& requirer, const Package& required) {
      for (const packaging::Requirement& requirement :
           audit::active_requirements(requirer.metadata, wheel.wheel.name())) {
        if (requirement.project() != required.project || requirement.specifiers.contains(required.version)) continue;
        if (!surely_applies(requirement, wheel.wheel.name(), *provider)) continue;
        report.error(Kind::requirement, "",
                     fmt::format("{} requires {}{}, which does not admit {}", requirer.label, requirement.name,
                                 requirement.specifiers.to_string(), required.label),
                     "pin the version that was really built, with its .dev and .post parts");
      }
    };
    require_admitted(wheel.package, *provider);
    // A provider that is judged too reports its own requirements.
    if (!contains(wheel.providers.judged, provider)) require_admitted(*provider, wheel.package);
  }
}

}  // namespace wheelyard::check::rules
