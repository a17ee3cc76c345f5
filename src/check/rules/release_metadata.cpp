// All wheels of one release should have the same requirements, because a resolver may read those of any one.

#include "packaging/release_metadata.hpp"

#include "base/error.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void release_metadata(const JudgedWheel& wheel, Reporter& report) {
  const auto* found = find_first(wheel.providers.judged, [&](const Package* other) {
    return packaging::is_same_release(wheel.wheel.name(), *other->wheel_name);
  });
  if (found == nullptr || *found == &wheel.package) return;
  const Package& first = **found;
  const auto python_of = [](const Package& package) {
    try {
      return packaging::SpecifierSet::parse(package.metadata.get("Requires-Python").value_or("")).to_string();
    } catch (const Error&) {
      return std::string();  // installers ignore a malformed one
    }
  };
  for (const std::string& difference : packaging::metadata_differences(
           {wheel.wheel.name(), packaging::requirements_of(wheel.package.metadata), python_of(wheel.package)},
           {*first.wheel_name, packaging::requirements_of(first.metadata), python_of(first)})) {
    report.warning(Kind::requirement, "", difference, packaging::same_metadata_hint);
  }
}

}  // namespace wheelyard::check::rules
