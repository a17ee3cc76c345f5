#include "report/critical_path.hpp"

#include <algorithm>
#include <map>

namespace wheelyard::report {

double end_ms(const StepRecord& step) {
  return static_cast<double>(step.started_ms) + step.seconds * 1000;
}

std::vector<const StepRecord*> critical_path(const RunRecord& run) {
  std::map<std::string_view, const StepRecord*> unvisited;
  const StepRecord* next = nullptr;
  const auto consider = [&](const StepRecord* step) {
    if (!next || end_ms(*step) >= end_ms(*next)) next = step;
  };
  for (const StepRecord& step : run.steps) {
    if (step.started_ms == 0) continue;
    unvisited[step.id] = &step;
    consider(&step);
  }
  std::vector<const StepRecord*> path;
  while (next) {
    path.push_back(next);
    unvisited.erase(next->id);
    next = nullptr;
    for (const std::string& id : path.back()->after) {
      if (const auto found = unvisited.find(id); found != unvisited.end()) consider(found->second);
    }
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace wheelyard::report
