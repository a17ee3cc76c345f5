#pragma once

#include "base/io/file.hpp"

namespace wheelyard::source {

// Makes the source files in `folder` equal to those in `fresh`, which it takes them from. A file with the same content
// keeps its time, and files that a build made stay. The file `list` remembers which files are the source's.
void update_tree(const fs::path& fresh, const fs::path& folder, const fs::path& list);

}  // namespace wheelyard::source
