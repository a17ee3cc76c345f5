#pragma once

// Making a lock: asking the resolver everything that the steps will ask it.

#include "lock/input_resolver.hpp"
#include "plan/handover.hpp"
#include "plan/host.hpp"

namespace wheelyard::run {

// Looks up all that the plan's steps need, so that a bad ref or a missing Python ends the run before any build.
// What fails is left for its step to report if the run is to keep going, or if the step may fail; the result
// is then false.
bool freeze_for_run(const stack::Request& request, const plan::Plan& plan, lock::InputResolver& resolver);

// The lock of all the request's cells, whatever machines they need. Requirements and images that cannot be looked up
// from here are left out, with a warning.
stack::Lock make_lock(const stack::Request& request);

// For a run that does not build: the lock that the wheels in the handover were made from, if there are any.
std::optional<stack::Lock> lock_of_handover(const stack::Request& request);

}  // namespace wheelyard::run
