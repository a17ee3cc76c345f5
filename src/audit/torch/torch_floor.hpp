#pragma once

// The oldest PyTorch that a wheel's binaries would load with, whatever its requirements say. The binaries must have
// been read with all symbols.

#include <string>
#include <vector>

#include "audit/torch/stable_headers.hpp"

namespace wheelyard::audit {

// A function of the stable ABI that a binary imports.
struct DatedImport {
  std::string file;
  std::string symbol;
  // No older release has it. This is before `first_stable_torch` if nothing dates the function, since many are older
  // than the promise to keep them.
  TorchRelease since;
};

// What one binary has of PyTorch beyond the stable ABI.
struct UnstableFile {
  std::string file;
  Strings symbols;  // mangled; the imports come first
};

// All are empty if the binaries take nothing from PyTorch.
struct TorchFloor {
  std::string version;       // "2.13"
  std::string confirmed_by;  // "torch 2.13.0", if that release is at hand and exports every function
  bool calls_operators_by_name = false;
  std::string why_none;  // they use more than the stable ABI, or that cannot be told
  std::vector<UnstableFile> unstable;
};

// The dates come from the headers of each PyTorch among the providers, or else from the wheel's own copy. An older
// release among the providers that lacks a function overrules them.
std::vector<DatedImport> dated_torch_imports(const wheel::Contents& contents, const Packages& providers);

// The newest of those dates, if the binaries use nothing else of PyTorch.
TorchFloor torch_floor(const wheel::Contents& contents, const Packages& providers);

}  // namespace wheelyard::audit
