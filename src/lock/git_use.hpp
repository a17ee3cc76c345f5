#pragma once

// Tells what a build may ask git about a source, from the source's build files and the stack file's scripts.

#include <optional>

#include "stack/package_in_cell.hpp"

namespace wheelyard::lock {

class Sources;

struct GitUse {
  bool commit = false;
  bool history = false;  // with its tags
  bool branch = false;
  bool version = false;  // the package's version comes from that history
};

// The placeholders that are filled in before a script is read for the names of files. Those that differ with the Python
// are left as written, so that a wide matrix is not read once for each cell.
stack::Placeholders values_in_scripts(const stack::Stack& stack, const stack::PackageInCell& package);

// Empty only when offline, for a source whose files have not been read yet.
std::optional<GitUse> find_git_use(Sources& sources, const stack::Stack& stack, const stack::PackageInCell& package);

}  // namespace wheelyard::lock
