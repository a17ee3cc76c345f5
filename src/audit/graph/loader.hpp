#pragma once

// The interface behind which each system's rules for finding a library sit. An implementation says which binaries are
// roots and where one name leads; this class follows the names and builds the graphs.

#include <string>
#include <vector>

#include "audit/graph/installed_libraries.hpp"

namespace wheelyard::audit {

class Loader {
 public:
  virtual ~Loader() = default;

  // All that the wheel's binaries load. On Linux the search depends on the root, so each root has its own graph.
  virtual std::vector<Graph> trace_wheel() = 0;

  InstalledLibraries& installed() { return installed_; }

 protected:
  Loader(const Members& members, const std::vector<const Package*>& providers, binary::Format format)
      : installed_(members, providers, format) {}

  // The names that loading this binary looks for, in order.
  virtual Strings needed_names(const Graph& /*graph*/, const Library& library) { return library.binary->needed; }
  // Fills in the result of a need whose name and requester are set. `graph` holds what is loaded so far.
  virtual void locate(const Graph& graph, Need& need) = 0;

  // These add all that a library of the graph loads. They do not go into a library that has not been read.
  void load_breadth_first(Graph& graph, const Library& library);
  void load_depth_first(Graph& graph, const Library& library);

 private:
  const Need* add_need(Graph& graph, const Library& requester, const std::string& name);

  InstalledLibraries installed_;
};

}  // namespace wheelyard::audit
