#pragma once

// What the loaders of Windows and macOS share. Both put all of a wheel's binaries in one graph, and look for a library
// in the wheel, then in its providers, then on the build machine. So what is shipped already is never bundled again.

#include <optional>
#include <string>
#include <vector>

#include "audit/graph/build_machine.hpp"
#include "audit/graph/loader.hpp"

namespace wheelyard::audit {

struct SearchOptions {
  Strings exclude;              // patterns; on macOS also any part of a path
  Strings provided;             // like `exclude`, but a provider's copy is used, and one need not match anything
  Strings provided_if_missing;  // patterns that only apply to a library that is not found
  Strings bundle;               // drivers, and on macOS Python's library, to bundle after all
  Strings folders;              // of the build machine, in the order of the search

  // Windows
  Strings include;  // DLLs to bundle that nothing imports
  bool all_dlls = false;
  bool all_programs = false;

  // macOS
  Strings fallback_folders;
  std::optional<std::string> executable_path;
  std::optional<std::string> current_folder;  // where a relative install name or search path starts
  bool libraries_only = false;
};

class WholeWheelLoader : public Loader {
 public:
  // Without a build machine, the providers are all that is searched. The arguments must outlive the loader.
  WholeWheelLoader(const wheel::Contents& contents, const Packages& providers, BuildMachine* machine,
                   SearchOptions options);

  Graph trace();
  std::vector<Graph> trace_wheel() final;
  // Complete after a trace.
  const Messages& warnings() const { return warnings_; }

 protected:
  // Whether to trace a binary of the wheel that is not an extension module.
  virtual bool is_traced(const Library& library) const = 0;
  // The last step of a trace.
  virtual void finish(Graph& graph) = 0;
  virtual bool pattern_matches(const std::string& pattern, const std::string& needed) const = 0;
  virtual std::string file_name_of(const std::string& needed) const = 0;
  virtual bool is_system_library(const std::string& needed) const = 0;
  // `driver` or `python` for a library that must not be bundled.
  virtual std::optional<Need::State> unsafe_to_bundle(const Graph& graph, const Need& need) = 0;
  virtual void search(const Graph& graph, Need& need) = 0;

  // Whether it has code for one of the wheel's architectures. This may read a provider's file.
  bool is_usable(const Library& library);
  // The usable files of that name in the wheel and its providers: the requester's own package first, then the nearest.
  const Library* nearest_installed(const std::string& file_name, const Library& requester);
  // Whether the requester can load that usable library.
  virtual bool can_load(const Library& requester, const Library& library) const = 0;
  // Null unless the build machine has a usable library there.
  const Library* on_build_machine(const std::string& path);

  const wheel::Contents& contents_;
  BuildMachine* const machine_;
  const SearchOptions options_;
  const Strings archs_;

 private:
  void locate(const Graph& graph, Need& need) final;
  Graph trace_once();
  bool exclude_by_found_path(const Graph& graph);
  bool matches_found_path(const std::string& pattern, const Need& need) const;
  void warn_of_unused_patterns(const Graph& graph);

  Strings bundled_on_request_;  // needed names that only `bundle` kept from being left out
  Strings path_patterns_;       // those of `exclude` that apply to the path at which a library is found
  Messages warnings_;
};

}  // namespace wheelyard::audit
