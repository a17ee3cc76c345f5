#pragma once

// Questions about the members of a wheel that are not binaries, and about the systems that it is installed on.

#include <string>
#include <string_view>

#include "check/judged_wheel.hpp"

namespace wheelyard::check {

// Whether it has the platform tag "any", and so is installed on every system.
bool is_for_any_system(const JudgedWheel& wheel);
// Whether it is only for a system whose loader wheelyard does not know, such as iOS, FreeBSD or Pyodide.
bool is_for_unknown_system(const JudgedWheel& wheel);

// Up to 256 bytes. Empty for a damaged member. A small member is inflated again, so ask only about a few.
std::string start_of(const JudgedWheel& wheel, const wheel::Member& member);
// Whether a file that starts so is ELF, PE, Mach-O or WebAssembly.
bool starts_like_code(std::string_view start);
// Whether Git left a pointer in place of the content.
bool is_lfs_pointer(const JudgedWheel& wheel, const wheel::Member& member);

// Stricter than wheel::has_library_name: "liba.so.1-gdb.py" is not one. A wheel for any system may have every kind.
bool is_named_as_library(const JudgedWheel& wheel, const std::string& path);
// Whether it is under a folder of tests, where a package may keep broken files on purpose.
bool is_test_data(std::string_view path);

}  // namespace wheelyard::check
