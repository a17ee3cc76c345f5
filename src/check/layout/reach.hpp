#pragma once

// Which of a provider's types a binary can reach: those that its symbols name or return, their bases and the members
// that they hold, and the same again behind one pointer.

#include <map>
#include <string>
#include <vector>

#include "binary/binary.hpp"
#include "check/layout/probe.hpp"
#include "check/layout/type_table.hpp"

namespace wheelyard::check {

// What a binary's dynamic symbols say, before any layout is known.
struct SymbolNames {
  struct Name {
    std::string symbol;  // one that has it; an imported one if possible
    size_t count = 0;
    bool is_imported_type = false;
  };

  std::map<std::string, Name> names;
  std::map<std::string, std::string> imports;  // each symbol, with its qualified name
  bool may_reach_provider = true;              // false if the probe's namespaces rule that out
};

SymbolNames names_used_by(const binary::Binary& binary, const LayoutProbe& probe);

struct Reach {
  std::string symbol;
  size_t symbols = 0;  // how many name the start of the path
  Strings path;
  bool is_behind_pointer = false;

  bool is_nearer_than(const Reach& other) const;
};

// By type. It follows the links of both sides.
std::map<std::string, Reach> types_reached(const SymbolNames& used, const TypeTable& before, const TypeTable& after);

// The names of the table's instances of the template that `name` is an instance of.
Strings instances_like(const std::string& name, const TypeTable& table);

}  // namespace wheelyard::check
