#pragma once

// Making a lock, by asking the resolver in advance for everything that the steps will ask it.

#include <optional>

#include "lock/input_resolver.hpp"
#include "plan/plan.hpp"

namespace wheelyard::run {

// Looks up all that the plan's steps need, so that a bad ref or a missing Python ends the run before any build.
// With --keep-going, or for a step that may fail, a failure is left for that step to report, and the result is false.
bool freeze_for_run(const stack::Request& request, const plan::Plan& plan, lock::InputResolver& resolver);

// The lock of all the request's cells, whatever machines they need. Requirements and images that cannot be looked up
// from here are left out, with a warning.
stack::Lock make_lock(const stack::Request& request);

// For a run that does not build: the lock that the wheels in the handover were made from, if there are any.
std::optional<stack::Lock> lock_of_handover(const stack::Request& request);

}  // namespace wheelyard::run
