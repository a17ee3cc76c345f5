#pragma once

// Shows a finished step on a CI host that has folded logs and annotations.

#include "ci_host/ci_host.hpp"
#include "report/record.hpp"

namespace wheelyard::run {

// Prints the step's log as a folded section, then its warnings and its failure.
void show_step_in_ci(const ci_host::CiHost& host, const report::StepRecord& step);

}  // namespace wheelyard::run
