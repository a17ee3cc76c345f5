#pragma once

// Reads cibuildwheel's options, and works out the value that it would give each one for a cell.
//
// A value comes from its default, [tool.cibuildwheel], the system's table, each matching override, CIBW_NAME and
// CIBW_NAME_SYSTEM, in that order. A later one replaces the earlier unless `inherit` says otherwise. Unlike in a stack
// file, tables are replaced too.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "init/notes.hpp"
#include "init/workflows/steps.hpp"
#include "stack/cell.hpp"
#include "stack/document.hpp"

namespace wheelyard::init {

// cibuildwheel's names of the systems: linux, macos and windows.
const Strings& cibw_systems();
std::string system_of(const stack::Cell& cell);

inline constexpr std::string_view default_audit_command = "abi3audit --strict --report {abi3_wheel}";

struct CibwOption {
  std::string name;
  // Depending on the option: words, commands, shell text with assignments, or KEY=VALUE pairs.
  Strings items;
  stack::Origin origin;  // the last place that gave it a value

  bool is_set() const { return !origin.name.empty(); }
};

class CibwOptions {
 public:
  // `table` may be null. Adds a note for each option that is not converted, and each value that cibuildwheel would
  // refuse.
  CibwOptions(const stack::Node* table, const WorkflowVariables& variables, Notes& notes);

  bool empty() const { return layers_.empty(); }
  CibwOption get(const std::string& name, const stack::Cell& cell) const { return get(name, system_of(cell), &cell); }
  // For the options that overrides cannot change.
  CibwOption get(const std::string& name, const std::string& system) const { return get(name, system, nullptr); }

  // Every pattern of every selector, as it is written.
  const Strings& patterns() const { return patterns_; }
  // Whether a table, a variable or a selector names the system.
  bool mentions(const std::string& system) const;

 private:
  enum class Inherit { none, append, prepend };

  struct Layer {
    std::string system;  // empty for all
    std::optional<stack::Selector> select;
    std::map<std::string, std::pair<CibwOption, Inherit>> options;
  };

  CibwOption get(const std::string& name, const std::string& system, const stack::Cell* cell) const;
  void add_layer(const stack::Node& table, Layer layer, const Strings& other_keys);
  void add_overrides(const stack::Node& overrides);
  void add_variables(const WorkflowVariables& variables, const std::string& system);
  std::map<std::string, Inherit> inherit_rules(const stack::Node& table);

  Notes& notes_;
  std::vector<Layer> layers_;
  Strings patterns_;
};

// The values of a KEY among KEY=VALUE pairs.
Strings values_of(const Strings& pairs, std::string_view key);

}  // namespace wheelyard::init
