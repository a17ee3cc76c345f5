#pragma once

// The imports without a symbol version that rule out older releases of the C library, or musl altogether. A binary gets
// them when it is not linked to the library that has the symbol, or takes in objects compiled for another C library.

#include <functional>
#include <string>
#include <vector>

#include "audit/graph/graph.hpp"
#include "audit/policy.hpp"

namespace wheelyard::audit {

struct LateSymbol {
  std::string name;
  unsigned level = 0;    // the first minor version of glibc that gives it to this binary
  std::string old_home;  // the library that has it before that, if any

  // Why the policy's C library does not give it, as in "which has it only since glibc 2.34".
  std::string reason() const;
  std::string remedy() const;
};

// Those of one binary of the graph that nothing else in the graph may supply. `defines` tells whether a library that
// was found exports a symbol; it is asked only about the few candidates.
std::vector<LateSymbol> late_symbols(const Graph& graph, const Library& library, Libc libc,
                                     const std::function<bool(const Library&, const std::string&)>& defines);

inline constexpr unsigned first_glibc_with_relr = 36;
// Whether it has packed relative relocations, and lacks the symbol version that keeps an older glibc from loading it.
bool has_unmarked_relr(const binary::Binary& binary);

}  // namespace wheelyard::audit
