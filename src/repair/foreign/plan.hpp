#pragma once

// Planning the repair of a Windows or macOS wheel. It reads what it bundles and the Python files that it may change,
// and writes nothing.

#include "repair/plan.hpp"

namespace wheelyard::repair::foreign {

using audit::foreign::Graph;
using audit::foreign::Need;
using audit::foreign::Node;

struct Job {
  const wheel::Contents& contents;
  const Graph& graph;
  const FileSystem& files;
  const Options& options;
};

audit::foreign::GraphOptions graph_options(const Options& options);
Plan plan_repair(const Job& job);

// For the planners of the two systems. Each bundled library comes with its graft, complete but for member and changes.
using Grafts = std::map<const Node*, Graft>;
void plan_windows(const Job& job, Grafts grafts, Plan& plan);
void plan_macos(const Job& job, Grafts grafts, Plan& plan);

// Throws if another file has that name, in any case: neither system's usual file system tells the two apart.
void add_graft(const Job& job, Graft graft, Plan& plan);
// `folder` with the value of --lib-sdir, or else `usual`, after it.
std::string with_lib_sdir(const std::string& folder, const Options& options, std::string_view usual);

}  // namespace wheelyard::repair::foreign
