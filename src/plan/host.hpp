#pragma once

// What this machine adds to a plan: which cells it can run, the secrets in its environment, and its cache's folders.

#include "lock/sources.hpp"
#include "plan/plan.hpp"

namespace wheelyard::plan {

// Keeps the values of the stack's secrets out of all that is shown or stored from now on.
void register_secrets(const Plan& plan);

// The plan for this machine. A cell that it cannot run is skipped, and so is one that an earlier stage skipped.
Plan plan_for_host(const stack::Request& request, SkippedSteps skipped = SkippedSteps::left_out);

// Whether a cell's reason for being skipped, in this run or in the handover, is its `skip-unless`.
bool is_skip_by_condition(const std::string& reason);

lock::LookUpOptions look_up_options(const stack::Stack& stack,
                                    lock::LookUpOptions::Mode mode = lock::LookUpOptions::Mode::online);

}  // namespace wheelyard::plan
