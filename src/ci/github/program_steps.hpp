#pragma once

// The steps that install what `build.toolchain` and `build.python-from` need on a runner.

#include <string>
#include <vector>

#include "ci/github/project.hpp"
#include "ci/github/yaml.hpp"

namespace wheelyard::ci::github {

// For Job::programs. Each step runs only if the job's `row` of the matrix lists its program.
std::vector<Yaml> program_steps(const Strings& programs, const std::string& row);
// The lock job looks up the tools of all cells.
std::vector<Yaml> program_steps_for_lock(const Project& project);

}  // namespace wheelyard::ci::github
