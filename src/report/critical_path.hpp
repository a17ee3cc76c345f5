#pragma once

// Finds the chain of steps that decided when a run ended.

#include <vector>

#include "report/record.hpp"

namespace wheelyard::report {

// When the step ended, in milliseconds since 1970.
double end_ms(const StepRecord& step);

// Starts from the step that ended last, goes to the last to end of those that it waited for, and so on. The result is
// in the order of time. A gap between two steps is time spent waiting for a core or a runner.
std::vector<const StepRecord*> critical_path(const RunRecord& run);

}  // namespace wheelyard::report
