#pragma once

// Making a lock: asking the resolver everything that the steps will ask it.

#include "run/handover.hpp"
#include "run/input_resolver.hpp"
#include "run/plan.hpp"

namespace wheelyard::run {

// Keeps the values of the stack's secrets out of all that is shown or stored from now on.
void register_secrets(const Plan& plan);

// The plan for this machine. A cell that it cannot run is skipped, and so is one that an earlier stage skipped.
Plan plan_for_host(const Request& request, SkippedSteps skipped = SkippedSteps::left_out);

// Looks up all that the plan's steps need, so that a bad ref or a missing Python ends the run before any build.
// What fails is left for its step to report if the run is to keep going, or if the step may fail; the result
// is then false.
bool freeze_for_run(const Request& request, const Plan& plan, InputResolver& resolver);

// The lock of all the request's cells, whatever machines they need. Requirements and images that cannot be looked up
// from here are left out, with a warning.
stack::Lock make_lock(const Request& request);

// For a run that does not build: the lock that the wheels in the handover were made from, if there are any.
std::optional<stack::Lock> lock_of_handover(const Request& request);

}  // namespace wheelyard::run
