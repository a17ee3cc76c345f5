#pragma once

// Tells what to change when a step fails because its machine lacks something that the project takes for granted.

#include <string>

#include "plan/plan.hpp"

namespace wheelyard::run {

// `excerpt` has the lines of the log that explain the failure. Empty if they show no such cause.
std::string advice_on_failure(const plan::PlannedStep& step, const Strings& excerpt);

}  // namespace wheelyard::run
