#pragma once

// Refuses a stack or a cache in a folder whose name the tools of a step cannot take.

#include "base/io/file.hpp"
#include "plan/plan.hpp"

namespace wheelyard::run {

// Throws an Error that names the folder and the cause, if one of the plan's steps would fail for it.
void check_folder_names(const plan::Plan& plan, const fs::path& root, const fs::path& cache);

}  // namespace wheelyard::run
