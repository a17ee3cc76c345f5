#pragma once

// Finds the libraries that a Linux binary needs in the order that auditwheel searches, which is depth first and
// includes the build machine (docs/repair.md). `repair`, `show` and `lddtree` use it, so that they agree with that
// tool.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/graph/build_machine.hpp"
#include "audit/graph/loader.hpp"
#include "audit/policy.hpp"

namespace wheelyard::audit {

struct LinuxSearchOptions {
  Strings exclude;
  Strings bundle;  // drivers, stubs and runtimes to bundle after all
  Packages providers;
  // For a repair, a library that the wheel ships counts even if no search path leads to it, drivers and stubs are left
  // out, and every binary of the wheel is in some graph.
  bool for_repair = false;
  Strings provided;  // like `exclude`, but a provider's copy of such a library is used
};

// The folders that the library's RPATH or RUNPATH names: installed paths, and absolute ones on the build machine.
Strings search_folders(const Library& library);

class AuditwheelLoader final : public Loader {
 public:
  // The libraries that `policy` allows are not looked for. The members, machine and providers must outlive the loader.
  AuditwheelLoader(const Members& members, BuildMachine& machine, Libc libc, std::optional<Policy> policy,
                   LinuxSearchOptions options);

  std::vector<Graph> trace_wheel() override;

  bool is_excluded(const std::string& name_or_path);
  // Whether that pattern of `exclude` has matched so far.
  bool has_matched(const std::string& pattern) const { return matched_excludes_.contains(pattern); }
  const Packages& providers() const { return options_.providers; }
  const Strings& system_folders() const { return system_folders_; }

 private:
  struct Folder {
    std::string path;
    std::string origin;  // why it is searched, for messages
  };

  void locate(const Graph& graph, Need& need) override;

  std::vector<Folder> folders_for(const Library& root, const Library& requester) const;
  void search(const std::vector<Folder>& folders, bool in_wheel_only, Need& need);
  const Library* shipped_off_search_path(const Need& need) const;
  Libraries in_providers(const std::string& needed);
  const Library* best_copy(const Libraries& copies, const Need& need);
  bool is_provided(const std::string& name_or_path);

  BuildMachine& machine_;
  Libc libc_;
  std::optional<Policy> policy_;
  LinuxSearchOptions options_;
  Strings system_folders_;
  Libraries wheel_binaries_by_place_;
  std::set<std::string> matched_excludes_;
  std::map<std::string, const Library*> shared_runtimes_;
};

}  // namespace wheelyard::audit
