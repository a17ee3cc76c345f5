#pragma once

// The order in which to publish projects, so that none becomes visible before what it requires.

#include <map>
#include <set>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// What one project requires.
struct Dependencies {
  std::set<std::string> pinned;
  std::set<std::string> unpinned;
};
using DependencyGraph = std::map<std::string, Dependencies>;

// Sorts the names into levels, each of which depends only on earlier levels. A cycle is broken at its unpinned
// requirements. The projects of a cycle of pins share a level.
std::vector<Strings> dependency_levels(const DependencyGraph& graph);
// Adds the file's project, and what it requires.
void add_to_graph(DependencyGraph& graph, const IndexFile& file);

}  // namespace wheelyard::publish
