#pragma once

// The constraint files that a step's variables name. They are obeyed alike, whether pip or uv installs.

#include <vector>

#include "base/process/process.hpp"

namespace wheelyard::environment {

// Their names. Those for build requirements count only in a build.
Strings constraint_variables(bool is_build);
// Turns the lines of a requirements file into constraints.
Strings as_constraints(const Strings& lines);
// The constraints that these variables name. A relative path is taken from the first of `folders` that has it.
Strings read_constraints(const Variables& variables, bool is_build, const std::vector<fs::path>& folders);

}  // namespace wheelyard::environment
