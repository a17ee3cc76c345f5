#pragma once

#include "wheel/contents.hpp"

namespace wheelyard::audit::foreign {

// Whether it is a module that Python on Windows or macOS would import.
bool is_module(const std::string& path, const binary::Binary& binary);

// The newest macOS that some binaries need, beyond the first for their architecture, and which of them does.
struct MacosNeed {
  uint32_t version = 0;
  std::string file;

  void add(const std::string& name, const binary::Binary& binary, const Strings& archs);
  // The version that a tag must give. From macOS 11 on, installers only know those whose second number is 0.
  uint32_t tag_version() const;
};

// Where a Windows or macOS tag promises an architecture that the modules lack.
Strings arch_faults(const wheel::Contents& contents);
// Those, and where it promises an older macOS than the binaries run on, or another Python than they link to. Nothing
// for a wheel of another system.
Strings tag_faults(const wheel::Contents& contents);

}  // namespace wheelyard::audit::foreign
