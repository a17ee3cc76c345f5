#pragma once

// The constraint files that a step's variables name. They are obeyed alike, whether pip or uv installs.

#include "environment/provision/environment.hpp"

namespace wheelyard::environment {

// Their names. Those for build requirements count only in a build.
Strings constraint_variables(bool is_build);
// Turns the lines of a requirements file into constraints.
Strings as_constraints(const Strings& lines);
// The constraints that the stack file or an activation script names. A relative path is taken from `project`, or else
// from the stack's folder.
Strings read_constraints(const Environment& environment, bool is_build, const fs::path& project);

}  // namespace wheelyard::environment
