#pragma once

// A layout probe: a C++ source that includes a provider's headers, so that a compiler describes their types. Its
// settings are comments that start with "// wheelyard:". docs/layouts.md lists them.

#include <string>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::check {

struct LayoutProbe {
  std::string source;  // empty if there is no probe, so that all the provider's headers are to be included
  Strings flags;
  bool skips_bodies = false;
  Strings namespaces;  // that hold all the provider's types; empty if they are not known
  Strings stable;      // globs of the types that a binary may name without depending on their layout
  bool is_built_in = false;
};

// The probe that wheelyard has for the project, if any, followed by the user's file, if that is given. Throws a
// UsageError for a file that is missing or has an unknown setting.
LayoutProbe layout_probe_for(const std::string& project, const fs::path& file);

}  // namespace wheelyard::check
