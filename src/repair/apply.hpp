#pragma once

#include "repair/plan.hpp"

namespace wheelyard::repair {

// Writes the repaired wheel and returns its path. What the patcher has to say is added to the plan's warnings.
fs::path apply_plan(const wheel::Contents& contents, const std::string& arch, const FileSystem& files, Plan& plan,
                    const Options& options);

}  // namespace wheelyard::repair
