#pragma once

// The steps of planning that Windows and macOS share. Planning reads the libraries that it bundles and the Python files
// that it may change, and writes nothing.

#include <map>

#include "repair/plan.hpp"

namespace wheelyard::repair {

struct WholeWheelInput {
  const wheel::Contents& contents;
  const Graph& graph;
  const Strings& archs;
  const FileSystem& files;  // of the build machine
  const Options& options;
};

// A graft for each library that is bundled, complete except for `member` and `changes`.
using Grafts = std::map<const Library*, Graft>;
// The part that differs by system: it adds the grafts and the edits to the plan.
using LinkPlanner = void(const WholeWheelInput& input, Grafts grafts, Plan& plan);

// `warnings` are those of the search.
Plan plan_whole_wheel(const WholeWheelInput& input, Messages warnings, LinkPlanner& plan_links);

// Throws if another file has that name in any case, because the usual file systems of both systems ignore case.
void add_graft(const wheel::Contents& contents, Graft graft, Plan& plan);

}  // namespace wheelyard::repair
