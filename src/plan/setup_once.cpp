#include "plan/setup_once.hpp"

#include <algorithm>

#include "stack/ci_settings.hpp"

namespace wheelyard::plan {

Strings placeholders_of_setup(const stack::Build& build) {
  stack::Templates templates = build.setup;
  for (const auto& [name, value] : build.env) templates.push_back(value);
  return stack::placeholder_names(templates);
}

bool setup_uses_build_folder(const stack::Build& build) {
  const auto is_folder = [](const std::string& name) { return matches_any({"source", "source:*", "out"}, name); };
  // With `build.inputs`, {root} is such a folder, and the scripts run there.
  return !build.setup.empty() &&
         (!build.inputs.empty() || std::ranges::any_of(placeholders_of_setup(build), is_folder));
}

std::optional<std::string> python_of_shared_setup(const stack::Stack& stack, const stack::PackageInCell& package) {
  const stack::Build& build = package.settings->build;
  if (build.setup.empty() || !stack.ci->groups_by_platform()) return std::nullopt;
  const auto names_python = [](const std::string& name) { return name == "python" || name == "abi" || name == "cell"; };
  if (std::ranges::any_of(placeholders_of_setup(build), names_python)) return std::nullopt;
  const stack::Cell* first = find_by(stack.cells, &stack::Cell::platform, package.cell().platform);
  return (first ? *first : package.cell()).python;
}

}  // namespace wheelyard::plan
