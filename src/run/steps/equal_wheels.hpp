#pragma once

// Whether one of two wheels of one name can stand for both. Each platform builds its own copy of a pure wheel.

#include "base/io/file.hpp"

namespace wheelyard::run {

// Whether they install the same files. Dates and compression do not count. If `other` was built on Windows, nor do
// permissions, or the line ends in the .dist-info folder.
bool install_same_files(const fs::path& one, const fs::path& other, bool other_is_from_windows);

}  // namespace wheelyard::run
