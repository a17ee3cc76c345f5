#pragma once

// Identifies the host's compilers, so that a cache key changes when they do.

#include <string>

#include "base/process/process.hpp"

namespace wheelyard::zip {
class ContentCache;
}

namespace wheelyard::environment {

struct Compilers {
  std::string versions;  // one line, for people
  std::string details;   // all that they say of themselves
  Strings programs;      // their paths, with those of wrappers and of the tools that they run
};

// The compilers that a build with these variables would find, for C, C++, Fortran, Rust, CUDA, HIP and SYCL. Each
// program is asked once, until its file changes. They run in `folder`, which may choose Rust's toolchain.
// With `has_toolchain`, the programs that `build.toolchain` replaces are left out. Clang takes long to start, so its
// answers are kept in `cache`, if there is one.
Compilers find_compilers(const Variables& variables, const fs::path& folder, const std::string& visual_studio = {},
                         bool has_toolchain = false, const zip::ContentCache* cache = nullptr);
// Those of the variables that choose the compilers, as one text.
std::string compiler_settings(const Variables& variables);

}  // namespace wheelyard::environment
