#pragma once

// Lookup tables of exported symbols. They are slow to build, so one set serves all the wheels of a check.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "audit/graph/build_machine.hpp"

namespace wheelyard::check {

class SymbolTables {
 public:
  // A name has several entries if it has several versions.
  using Exports = std::unordered_multimap<std::string_view, const binary::Symbol*>;
  using Names = std::unordered_set<std::string>;

  explicit SymbolTables(audit::BuildMachineOptions host = {}) : host_(std::move(host)) {}

  // The binary must outlive the tables.
  const Exports& exports_of(const binary::Binary& binary);
  // What this machine's own Linux library of that name exports; null if it has none. It stands in for a user's library,
  // of any architecture, only to tell whether a symbol without a version belongs to the system.
  const Names* host_exports(const std::string& library);

 private:
  audit::BuildMachine host_;
  Strings host_folders_;
  std::map<const binary::Binary*, Exports> exports_;
  std::map<std::string, std::optional<Names>> host_exports_;
};

}  // namespace wheelyard::check
