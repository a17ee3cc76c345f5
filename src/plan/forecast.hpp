#pragma once

// Decides every step of a plan ahead of the run.

#include "cache/caches.hpp"
#include "lock/input_resolver.hpp"
#include "plan/plan.hpp"

namespace wheelyard::plan {

// Sets the action, the reasons and the peers of each step, and changes nothing on disk. `plan` prints the result. In a
// run it only guides the scheduler: each step is decided again when it starts, with the wheels that exist by then.
void forecast(Plan& plan, const stack::Request& request, lock::InputResolver& resolver, const cache::Caches& caches);

}  // namespace wheelyard::plan
