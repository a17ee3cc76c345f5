#include "publish/dependency_levels.hpp"

#include <algorithm>

#include "publish/floors.hpp"

namespace wheelyard::publish {

std::vector<Strings> dependency_levels(const DependencyGraph& graph) {
  std::set<std::string> remaining;
  for (const auto& [name, dependencies] : graph) remaining.insert(name);
  const auto ready = [&](bool wait_for_unpinned) {
    return filtered(remaining, [&](const std::string& name) {
      const auto waits = [&](const std::string& other) { return other != name && remaining.contains(other); };
      const Dependencies& needs = graph.at(name);
      return std::ranges::none_of(needs.pinned, waits) &&
             !(wait_for_unpinned && std::ranges::any_of(needs.unpinned, waits));
    });
  };
  // Used when every remaining project waits for a pin. Some of them then form a cycle that waits for nothing else,
  // which is the smallest set that can be reached from one project.
  const auto innermost_cycle = [&] {
    Strings smallest;
    for (const std::string& name : remaining) {
      Strings reached = {name};
      for (size_t i = 0; i < reached.size(); ++i) {
        for (const std::string& next : graph.at(reached[i]).pinned) {
          if (remaining.contains(next)) add_unique(reached, next);
        }
      }
      if (smallest.empty() || reached.size() < smallest.size()) smallest = reached;
    }
    return smallest;
  };
  std::vector<Strings> levels;
  while (!remaining.empty()) {
    Strings level = ready(true);
    if (level.empty()) level = ready(false);
    if (level.empty()) level = innermost_cycle();
    for (const std::string& name : level) remaining.erase(name);
    levels.push_back(std::move(level));
  }
  return levels;
}

void add_to_graph(DependencyGraph& graph, const IndexFile& file) {
  Dependencies& needs = graph[file.wheel.project()];
  const auto add = [&](const packaging::Requirement& requirement) {
    const bool is_pinned =
        (requirement.specifiers.is_exact() || is_floor(requirement)) && requirement.may_apply({{"extra", ""}});
    (is_pinned ? needs.pinned : needs.unpinned).insert(requirement.project());
  };
  std::ranges::for_each(*file.requirements, add);
  if (file.build_requirements) std::ranges::for_each(*file.build_requirements, add);
}

}  // namespace wheelyard::publish
