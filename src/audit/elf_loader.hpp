#pragma once

// What ld.so would load for a binary of an installation: breadth first, by RPATH and RUNPATH. Unlike the search that
// repair makes, it never looks at this machine.

#include <deque>

#include "audit/policy.hpp"
#include "audit/providers/installation.hpp"

namespace wheelyard::audit {

struct LoadedName {
  enum class How {
    search_path,
    preloaded,  // by the import of the package that ships it, or from a folder of libraries
    stray,      // in the wheel itself, but no search path leads there
    system,
    python,
    provided,
    missing,
  };

  std::string name;
  How how = How::missing;
  InstalledFile* file = nullptr;
  const LoadedName* parent = nullptr;  // null for the root
};

struct Load {
  std::deque<LoadedName> names;  // the root first

  const LoadedName* find(std::string_view name) const;
  // In the order in which they are asked for symbols.
  std::vector<InstalledFile*> files() const;
};

Load load_binary(InstalledFile& root, const Installation& installation, const Policy& policy, const Strings& provided);

}  // namespace wheelyard::audit
