#pragma once

// Carries out a plan: strips and patches the binaries, and writes the new wheel.

#include <string>

#include "repair/plan.hpp"

namespace wheelyard::repair {

// Writes the repaired wheel and returns its path. The patcher's warnings are added to the plan's.
fs::path apply_plan(const wheel::Contents& contents, const std::string& arch, const FileSystem& files, Plan& plan,
                    const Options& options);

}  // namespace wheelyard::repair
