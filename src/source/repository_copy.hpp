#pragma once

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::source {

// Gives `copy`, which holds files of the work tree `original`, a repository of its own with the same history, tags,
// HEAD and index. Objects are hard links where possible. Files that were not copied, and those named in `replaced`, do
// not count as changed.
void copy_repository(const fs::path& original, const fs::path& copy, const Strings& replaced);

}  // namespace wheelyard::source
