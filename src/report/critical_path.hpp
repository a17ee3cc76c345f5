#pragma once

#include <vector>

#include "report/record.hpp"

namespace wheelyard::report {

// The chain that decided when the run ended, first step first: the step that ended last, the last to end of those that
// it waited for, and so on. A gap between two is time spent waiting for a core or a runner.
std::vector<const StepRecord*> critical_path(const RunRecord& run);

}  // namespace wheelyard::report
