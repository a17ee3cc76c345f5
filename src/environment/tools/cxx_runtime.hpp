#pragma once

// Makes a current GCC link only to what a manylinux tag allows.
//
// The sysroot limits glibc, but not GCC's own libraries: with GCC 14, <iostream> alone needs a libstdc++ of 2023. So
// the linker is shown a libstdc++.so.6 that offers only the allowed symbols, and takes the newer ones from the static
// library, hidden. The manylinux images' compilers do the same. A process then has one C++ runtime, the system's.
//
// An object of the static library defines old and new symbols alike. A second copy of an old one would split the
// runtime's state, such as the ids of locale facets or the error categories. So those definitions become references.
//
// The libstdc++ of manylinux_2_17 predates the std::string of C++11, which runs through all of the library. There the
// whole static library is linked, hidden.

#include "base/io/file.hpp"
#include "environment/tools/tool.hpp"

namespace wheelyard::environment {

// Fills `policy_libraries_of(prefix)`, and stops the compilers from adding their prefix to each binary's RPATH.
void limit_compilers_to_policy(const ToolRequest& request, const fs::path& prefix);

// The folder that the linker must search first.
inline fs::path policy_libraries_of(const fs::path& prefix) {
  return prefix / "policy";
}

}  // namespace wheelyard::environment
