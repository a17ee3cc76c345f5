#pragma once

// The check stage: proves that a finished wheel is well formed, and that it links against the wheels of its needs.

#include "run/steps/step.hpp"

namespace wheelyard::run {

StepResult run_check(const StepArgs& step);

}  // namespace wheelyard::run
