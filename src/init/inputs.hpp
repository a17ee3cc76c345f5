#pragma once

// Guesses which of a project's files its build reads, for `build.inputs`.

#include <string>

#include "base/io/file.hpp"
#include "init/project.hpp"

namespace wheelyard::init {

// Globs that leave out the tests, the documentation and the like, unless a build file or `settings` names them. All
// else stays in, so that a file that is added later cannot be missing from a wheel. `top` is the source's folder, and
// the project is in its `subdirectory`.
Strings guess_build_inputs(const Project& project, const fs::path& top, const std::string& subdirectory,
                           const std::string& settings);

// Whether the project's build files name a path above its folder, such as ../README.md.
bool reads_above_its_folder(const Project& project);

}  // namespace wheelyard::init
