#pragma once

// What the list of a wheel's members says about reusing and sharing builds.

#include <string>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::plan {

// A digest of what a package that is built on this wheel can read: its headers, Python files and data. The binaries are
// left out, because each Python has its own, and the test in each cell loads them. Empty if the wheel cannot be read.
std::string contents_for_dependants(const fs::path& wheel);

// Likewise, of what a compiler or a linker may copy from it: not its Python files, but its static libraries.
std::string contents_for_compilers(const fs::path& wheel);

// Whether the wheel has one of these shared libraries, under any version number.
bool holds_copy_of(const fs::path& wheel, const Strings& libraries);

}  // namespace wheelyard::plan
