// The wheel's requirements must admit the versions of its providers, and theirs must admit the wheel.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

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

// Whether one clause asks for a version, or for at least a version, that the other shuts out with all later ones.
bool contradicts(const packaging::Specifier& lower, const packaging::Specifier& upper) {
  const auto least = packaging::Version::try_parse(lower.operand);
  const auto most = packaging::Version::try_parse(upper.operand);
  if (!least || !most || !contains(Strings{">=", ">", "~=", "=="}, lower.op)) return false;
  if (upper.op == "<") return *least >= *most;
  // "==1" and "<=1" also admit "1+cpu", which is later.
  return (upper.op == "<=" || upper.op == "==") && *least > *most && !upper.contains(*least);
}

// Only requirements without a marker are sure to hold together.
void judge_own_requirements(const JudgedWheel& wheel, Reporter& report) {
  const Package& package = wheel.package;
  std::map<std::string, packaging::SpecifierSet> limits;
  for (const packaging::Requirement& requirement : packaging::requirements_of(package.metadata)) {
    if (!requirement.marker) append(limits[requirement.project()].clauses, requirement.specifiers.clauses);
  }
  for (const auto& entry : limits) {
    const packaging::SpecifierSet& limit = entry.second;
    const bool is_empty = std::ranges::any_of(limit.clauses, [&](const packaging::Specifier& lower) {
      return std::ranges::any_of(limit.clauses, [&](const auto& upper) { return contradicts(lower, upper); });
    });
    if (!is_empty && (entry.first != package.project || limit.contains(package.version))) continue;
    report.error(Kind::requirement, "",
                 fmt::format("{} requires {}{}, which {}", package.label, entry.first, limit.to_string(),
                             is_empty ? "no version meets" : "it does not meet itself"),
                 "correct the requirements, because no installer can resolve them");
  }
}

}  // namespace

void compatible_requirements(const JudgedWheel& wheel, Reporter& report) {
  judge_own_requirements(wheel, report);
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
