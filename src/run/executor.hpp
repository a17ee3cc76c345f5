#pragma once

#include <vector>

#include "run/context.hpp"

namespace wheelyard::run {

// Runs the plan's steps and returns their records, in the plan's order. With `only`, the other steps are not run.
std::vector<report::StepRecord> execute(RunContext& run, const std::optional<std::vector<bool>>& only = {});

}  // namespace wheelyard::run
