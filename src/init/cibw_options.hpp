#pragma once

// cibuildwheel's options, with the value that it would give each for a cell.
//
// A value comes from its default, [tool.cibuildwheel], the system's table, each matching override, CIBW_NAME and
// CIBW_NAME_SYSTEM, in that order. A later one replaces the earlier unless `inherit` says otherwise; unlike in a stack
// file, that holds for tables too.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "init/notes.hpp"
#include "stack/cell.hpp"
#include "stack/document.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM

// linux, macos or windows
std::string system_of(const Cell& cell);

struct Option {
  std::string name;
  // By the option's kind: its words; its commands; shell text with assignments; or KEY=VALUE pairs.
  Strings items;
  Origin origin;  // the last place that gave it a value

  bool is_set() const { return origin.name != nullptr; }
};

class CibwOptions {
 public:
  // `table` may be null. Options that nothing is made of, and values that cibuildwheel would refuse, get a note.
  CibwOptions(const Node* table, const std::map<std::string, std::string>& variables, Notes& notes);

  bool empty() const { return layers_.empty(); }
  Option get(const std::string& name, const Cell& cell) const { return get(name, system_of(cell), &cell); }
  // For the options that overrides cannot change.
  Option get(const std::string& name, const std::string& system) const { return get(name, system, nullptr); }

  // Every pattern of every selector, as it is written.
  const Strings& patterns() const { return patterns_; }
  // Whether a table, a variable or a selector names the system.
  bool mentions(const std::string& system) const;

 private:
  enum class Inherit { none, append, prepend };

  struct Layer {
    std::string system;  // empty for all
    std::optional<Selector> select;
    std::map<std::string, std::pair<Option, Inherit>> options;
  };

  Option get(const std::string& name, const std::string& system, const Cell* cell) const;
  void add_layer(const Node& table, Layer layer, const Strings& other_keys);
  void add_overrides(const Node& overrides);
  void add_variables(const std::map<std::string, std::string>& variables, const std::string& system);
  std::map<std::string, Inherit> inherit_rules(const Node& table);

  Notes& notes_;
  std::vector<Layer> layers_;
  Strings patterns_;
};

// The values of a KEY among KEY=VALUE pairs.
Strings values_of(const Strings& pairs, std::string_view key);

}  // namespace wheelyard::init
