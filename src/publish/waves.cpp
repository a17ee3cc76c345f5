#include "publish/waves.hpp"

#include <algorithm>

namespace wheelyard::publish {

std::vector<Strings> dependency_waves(const std::map<std::string, Dependencies>& graph) {
  std::set<std::string> left;
  for (const auto& [name, dependencies] : graph) left.insert(name);
  const auto ready = [&](bool heed_loose) {
    Strings wave;
    for (const std::string& name : left) {
      const auto waits = [&](const std::string& other) { return other != name && left.contains(other); };
      const Dependencies& needs = graph.at(name);
      if (std::ranges::none_of(needs.pinned, waits) && !(heed_loose && std::ranges::any_of(needs.loose, waits))) {
        wave.push_back(name);
      }
    }
    return wave;
  };
  // All that are left wait for a pin, so some lie on a cycle that waits for nothing else: the smallest closed set.
  const auto innermost_cycle = [&] {
    Strings smallest;
    for (const std::string& name : left) {
      Strings reached = {name};
      for (size_t i = 0; i < reached.size(); ++i) {
        for (const std::string& next : graph.at(reached[i]).pinned) {
          if (left.contains(next)) add_unique(reached, next);
        }
      }
      if (smallest.empty() || reached.size() < smallest.size()) smallest = reached;
    }
    return smallest;
  };
  std::vector<Strings> waves;
  while (!left.empty()) {
    Strings wave = ready(true);
    if (wave.empty()) wave = ready(false);
    if (wave.empty()) wave = innermost_cycle();
    for (const std::string& name : wave) left.erase(name);
    waves.push_back(std::move(wave));
  }
  return waves;
}

void add_to_graph(std::map<std::string, Dependencies>& graph, const IndexFile& file) {
  Dependencies& needs = graph[file.wheel.project()];
  for (const packaging::Requirement& requirement : *file.requirements) {
    const bool binds = requirement.specifiers.is_exact() && requirement.may_apply({{"extra", ""}});
    (binds ? needs.pinned : needs.loose).insert(requirement.project());
  }
}

}  // namespace wheelyard::publish
