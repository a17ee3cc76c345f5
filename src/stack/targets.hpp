#pragma once

// What follows from `targets`: the variables that tell a build its GPUs, and the GPUs that the check proves.

#include "stack/settings.hpp"

namespace wheelyard::stack {

// Adds TORCH_CUDA_ARCH_LIST, CUDAARCHS and PYTORCH_ROCM_ARCH to the build's variables, except those that the stack file
// sets or passes on.
void add_target_variables(Settings& settings);

// `targets`, except that the GPUs of `repair.keep-targets` stand in for those of the same vendor.
Strings targets_to_check(const Settings& settings);

}  // namespace wheelyard::stack
