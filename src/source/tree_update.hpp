#pragma once

// Brings the source of an incremental build up to date, without touching what did not change.

#include "base/io/file.hpp"

namespace wheelyard::source {

// Makes the source files in `folder` equal to those in `fresh`, by moving the changed ones from there. An unchanged
// file keeps its time, and files that a build made stay. The file `list` records which files belong to the source.
void update_tree(const fs::path& fresh, const fs::path& folder, const fs::path& list);

}  // namespace wheelyard::source
