#include "audit/providers/installation.hpp"

#include <algorithm>
#include <tuple>

namespace wheelyard::audit {

Installation::Installation(const Package& wheel, const Packages& offered) : wheel_(wheel) {
  const auto requirements = active_requirements(wheel_.metadata, *wheel_.wheel_name);
  const auto suitability = [&](const Package& package) {
    const bool admitted = std::ranges::all_of(requirements, [&](const packaging::Requirement& requirement) {
      return requirement.project() != package.project || requirement.specifiers.contains(package.version);
    });
    const bool has_same_variant = !package.wheel_name || package.wheel_name->variant == wheel_.wheel_name->variant;
    return std::tuple(fits_python(package), admitted, has_same_variant);
  };
  for (const Package* package : offered) {
    if (package->project == wheel_.project) continue;
    if (package->wheel_name && !share_platform(*wheel_.wheel_name, *package->wheel_name)) continue;
    const auto chosen = std::ranges::find(providers_, package->project, &Package::project);
    if (package->is_plain_folder() || chosen == providers_.end()) {
      providers_.push_back(package);
    } else if (suitability(*package) > suitability(**chosen)) {
      *chosen = package;
    }
  }
  mark_required(wheel);
  std::ranges::stable_partition(providers_, [&](const Package* package) { return is_required(*package); });
}

bool Installation::fits_python(const Package& package) const {
  return !package.wheel_name || install_together(*wheel_.wheel_name, *package.wheel_name);
}

void Installation::mark_required(const Package& package) {
  if (!required_.insert(package.project).second) return;
  for (const packaging::Requirement& requirement : packaging::requirements_of(package.metadata)) {
    if (const Package* provider = find_provider(requirement.project())) mark_required(*provider);
  }
}

const Package* Installation::find_provider(const std::string& project) const {
  const auto found = std::ranges::find(providers_, project, &Package::project);
  return found == providers_.end() ? nullptr : *found;
}

Strings Installation::absent_requirements() const {
  Strings absent;
  for (const packaging::Requirement& requirement : active_requirements(wheel_.metadata, *wheel_.wheel_name)) {
    const std::string project = requirement.project();
    if (project != wheel_.project && find_provider(project) == nullptr) add_unique(absent, project);
  }
  return absent;
}

}  // namespace wheelyard::audit
