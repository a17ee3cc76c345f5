#pragma once

// Tells which symbols of a wheel have to do with PyTorch, and which of them a PyTorch exports.

#include <set>
#include <string>
#include <vector>

#include "audit/providers/package.hpp"

namespace wheelyard::audit {

struct TorchSymbol {
  // How it is known to be PyTorch's.
  enum class Sign {
    none,     // only that the binary links to PyTorch
    name,     // its prefix or namespace
    library,  // the binary says which library it comes from
  };

  std::string file;
  std::string name;
  Sign sign = Sign::none;
};

// What the wheel's binaries may take from PyTorch: not what the wheel, or another package that they link to, exports.
std::vector<TorchSymbol> possible_torch_imports(const wheel::Contents& contents, const Packages& providers);

// The symbols, imported or defined, that name one of PyTorch's C++ classes, as a parameter does. They are the only
// trace of code that uses such a class through inline functions. Empty for PyTorch's own wheel.
std::vector<TorchSymbol> symbols_naming_torch_classes(const wheel::Contents& contents);

// Those that no library of this PyTorch exports. Reading the libraries takes seconds.
std::set<std::string> not_exported_by(const Package& torch, std::set<std::string> symbols);

// Whether this build of PyTorch would export the function if its release had it. One for the CPU has none for CUDA.
bool is_built_with(const Package& torch, const std::string& function);

}  // namespace wheelyard::audit
