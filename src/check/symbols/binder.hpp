#pragma once

// How an imported symbol finds its definition. ELF has a flat namespace, where any loaded library may define a symbol.
// PE and Mach-O have two levels, where an import names its library. There is one binder for each scheme.

#include <memory>
#include <string>

#include "check/diagnosis.hpp"
#include "check/judged_wheel.hpp"

namespace wheelyard::check {

struct Import {
  const Graph& graph;
  const Library& requester;
  const binary::Binary& slice;  // the requester's code for one architecture
  const binary::Symbol& symbol;
};

struct Binding {
  enum class State { bound, unverified, undefined };

  State state = State::bound;
  Strings absent_libraries;  // if unverified: those that it may come from
};

struct UndefinedSymbol {
  Diagnosis diagnosis;
  std::string wanted_as;                     // follows the name in a message: "@GLIBC_2.34", or " from core.dll"
  const Library* unlinked_source = nullptr;  // it would supply the symbol if it were loaded with RTLD_GLOBAL
};

class SymbolBinder {
 public:
  virtual ~SymbolBinder() = default;

  virtual Binding bind(const Import& import) = 0;
  // For an import that is undefined. This may read every library of the providers, so it is slow.
  virtual UndefinedSymbol diagnose(const Import& import) = 0;
};

std::unique_ptr<SymbolBinder> flat_binder(const JudgedWheel& wheel);
std::unique_ptr<SymbolBinder> two_level_binder(const JudgedWheel& wheel);

}  // namespace wheelyard::check
