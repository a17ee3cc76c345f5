#pragma once

// The order in which projects appear: each after what it requires.

#include <set>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// A directed graph over names.
struct Dependencies {
  std::set<std::string> pinned;
  std::set<std::string> loose;
};
// The names in waves, each of which depends only on earlier ones. A cycle is broken at its loose requirements; one made
// of pins shares a wave.
std::vector<Strings> dependency_waves(const std::map<std::string, Dependencies>& graph);
// Adds the file's project, and what it requires.
void add_to_graph(std::map<std::string, Dependencies>& graph, const IndexFile& file);

}  // namespace wheelyard::publish
