#pragma once

// How an imported symbol finds its definition. ELF has a flat namespace, where any loaded library may define a symbol.
// PE and Mach-O have two levels, where an import names its library. There is one binder for each scheme.

#include <memory>
#include <optional>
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

struct UndefinedSymbol {
  Diagnosis diagnosis;
  std::string wanted_as;                     // follows the name in a message: "@GLIBC_2.34", or " from core.dll"
  const Library* unlinked_source = nullptr;  // it would supply the symbol if it were loaded with RTLD_GLOBAL
};

// The symbol is bound if both are empty.
struct Binding {
  Strings absent_libraries;  // it is unverified, because it may come from one of these
  std::optional<UndefinedSymbol> undefined;
};

class SymbolBinder {
 public:
  virtual ~SymbolBinder() = default;
  // Explaining an undefined symbol may read every library of the providers, so that case is slow.
  virtual Binding bind(const Import& import) = 0;
};

std::unique_ptr<SymbolBinder> flat_binder(const JudgedWheel& wheel);
std::unique_ptr<SymbolBinder> two_level_binder(const JudgedWheel& wheel);

}  // namespace wheelyard::check
