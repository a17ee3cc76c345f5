#pragma once

// Gives the copy of a source folder its own git repository, so that `git describe` works in a build.

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::source {

// `copy` holds files of the work tree `original`, and gets the same history, tags, HEAD and index. Objects are hard
// links where possible. Files that were not copied, and those in `replaced`, do not show as changed.
void copy_repository(const fs::path& original, const fs::path& copy, const Strings& replaced);

}  // namespace wheelyard::source
