#pragma once

// All that a rule may know about one wheel: its content, its providers and what its binaries load. It has the same
// shape for Linux, Windows and macOS, so that a rule is written once.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "audit/graph/build_machine.hpp"
#include "audit/linux/ldso_loader.hpp"
#include "audit/providers/installation.hpp"
#include "check/export_table.hpp"
#include "check/options.hpp"

namespace wheelyard::check {

using audit::Graph;
using audit::Library;
using audit::Need;
using audit::Package;
using audit::Packages;

// Lookup tables of exported symbols. They are slow to build, so one set serves all the wheels of a check.
class SymbolTables {
 public:
  using Exports = ExportTable;
  using Names = std::unordered_set<std::string>;

  explicit SymbolTables(audit::BuildMachineOptions host = {}) : host_(std::move(host)) {}

  // The binary must outlive the tables.
  const Exports& exports_of(const binary::Binary& binary);
  // What this machine's own Linux library of that name exports; null if it has none. It stands in for a user's library,
  // of any architecture, only to tell whether a symbol without a version belongs to the system.
  const Names* host_exports(const std::string& library);
  bool has_asked_host() const { return !host_exports_.empty(); }

 private:
  audit::BuildMachine host_;
  std::map<const binary::Binary*, Exports> exports_;
  std::map<std::string, std::optional<Names>> host_exports_;
};

// What all the wheels of one check are judged against.
struct Providers {
  Packages judged;   // the wheels themselves, which provide for each other
  Packages against;  // the packages that only provide
  Strings provided;  // patterns of libraries that users have and this machine may not
};

struct PythonUse;

class JudgedWheel {
 public:
  // `package` is the package of `contents`. All the arguments must outlive this.
  JudgedWheel(const wheel::Contents& contents, const Package& package, const Providers& providers, SymbolTables& tables,
              const CheckOptions& options);

  const wheel::Contents& contents;
  const wheel::Wheel& wheel;
  const Package& package;
  const binary::Format format;
  const Providers& providers;
  const audit::Installation installation;
  SymbolTables& tables;
  const CheckOptions& options;

  std::optional<audit::TagPolicy> tag_policy;  // Linux only
  Strings archs;                               // empty if the tags and binaries name none
  std::vector<Graph> graphs;
  audit::Libraries binaries;  // the wheel's own in those graphs, once each
  audit::TracedNeeds needs;   // of those binaries

  // For rules that report a provider once. Plain folders are left out.
  std::vector<const Need*> first_need_from_each_provider() const;
  // The code of a binary for each of the wheel's architectures.
  std::vector<const binary::Binary*> slices_of(const Library& library) const;
  // Whether a module or a program loads it. Anything else in a wheel may be an optional plug-in.
  bool is_loaded_by_entry_point(const Graph& graph, const Library& library) const;
  // Python code can load libraries itself, which no symbol table shows. What the code mentions is the best evidence.
  bool python_code_mentions(const std::string& text) const;
  // See "check/symbols/python_users.hpp".
  const PythonUse& python() const;
  // As in "torch/lib/libc10.so (torch 2.9.1)".
  std::string label_of(const Library& library) const;

  // Every library of the wheel and its providers, loaded or not. Only for a wheel that has graphs.
  audit::InstalledLibraries& installed() const { return loader_->installed(); }
  void read_libraries(const audit::Libraries& libraries) const {
    installed().read_in_parallel(libraries, options.threads);
  }

 private:
  std::unique_ptr<audit::Loader> loader_;
  mutable std::shared_ptr<const PythonUse> python_;
  std::set<std::pair<const Graph*, const Library*>> loaded_by_entry_point_;
  mutable std::map<std::string, bool> mentions_;
};

}  // namespace wheelyard::check
