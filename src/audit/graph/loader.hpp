#pragma once

// The interface behind which each system's rules for finding a library sit. An implementation says which binaries are
// roots and where one name leads; this class follows the names and builds the graphs.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "audit/graph/graph.hpp"

namespace wheelyard::audit {

// The binaries of a wheel and the libraries of its providers, found by installed path or by file name. The members and
// the providers must outlive it. Windows names are compared without regard to case.
class InstalledLibraries {
 public:
  InstalledLibraries(const Members& members, const Packages& providers, binary::Format format);
  InstalledLibraries(const InstalledLibraries&) = delete;

  // The wheel's first, then each provider's. Sorting pointers to libraries gives this order.
  const std::vector<Library>& all() const { return libraries_; }
  Libraries in_wheel() const;
  const Library* at(const std::string& installed_path) const { return value_or(by_place_, key(installed_path)); }
  Libraries named(const std::string& file_name) const;
  // Sorted by file name.
  Libraries with_name_prefix(const std::string& prefix) const;

  // Sets `binary` for a provider's file, and returns it. Null if the file is not a binary.
  const binary::Binary* read(const Library& library);
  void read_in_parallel(Libraries libraries, unsigned threads);

 private:
  std::string key(const std::string& path) const { return ignores_case_ ? to_lower(path) : path; }

  bool ignores_case_;
  std::vector<Library> libraries_;
  std::map<std::string, const Library*> by_place_;
  std::multimap<std::string, const Library*> by_name_;
};

class Loader {
 public:
  virtual ~Loader() = default;

  // All that the wheel's binaries load. On Linux the search depends on the root, so each root has its own graph.
  virtual std::vector<Graph> trace_wheel() = 0;

  // What that root loads in a process of its own, where each name is resolved once.
  Graph trace_process(const Library& root);

  InstalledLibraries& installed() { return installed_; }

 protected:
  enum class Order { breadth_first, depth_first };

  Loader(const Members& members, const Packages& providers, binary::Format format, Order order)
      : format_(format), order_(order), installed_(members, providers, format) {}

  // The names that loading this binary looks for, in order.
  virtual Strings needed_names(const Graph& /*graph*/, const Library& library) { return library.binary->needed; }
  // Fills in the result of a need whose name and requester are set. `graph` holds what is loaded so far.
  virtual void locate(const Graph& graph, Need& need) = 0;

  // Adds the root and all that it loads. It does not go into a library that has not been read.
  void load(Graph& graph, const Library& root);
  // A process for each binary that `is_root` accepts, and for each that no other one needs by a name outside
  // `ignored_needs`. With `cover_all`, there is also one for each binary that those do not load.
  std::vector<Graph> trace_processes(const Libraries& binaries, const std::function<bool(const Library&)>& is_root,
                                     const Strings& ignored_needs, bool cover_all);

  const binary::Format format_;

 private:
  void load_needs(Graph& graph, const Library& requester);

  Order order_;
  InstalledLibraries installed_;
};

}  // namespace wheelyard::audit
