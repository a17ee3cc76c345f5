#pragma once

// The oldest PyTorch that a wheel's binaries would load with, whatever its requirements say.

#include <string>

#include "audit/providers/package.hpp"

namespace wheelyard::audit {

// All are empty if the binaries take nothing from PyTorch.
struct TorchFloor {
  std::string version;   // "2.13"
  std::string why_none;  // they use more than the stable ABI, or that cannot be told
  std::string symbol;    // an import that shows why
};

// The newest date among the functions of the stable ABI that the binaries import. The dates come from the headers of
// each PyTorch among the providers, or else from the wheel's own copy. The binaries must have been read with all
// symbols.
TorchFloor torch_floor(const wheel::Contents& contents, const Packages& providers);

}  // namespace wheelyard::audit
