#pragma once

// `wheelyard run`, from the request to the saved record.

#include "report/record.hpp"
#include "stack/request.hpp"

namespace wheelyard::run {

// Locks, plans and runs. A step's failure and Ctrl-C during the steps are in the record; a fault before any step starts
// is thrown. It may be called repeatedly, as a bisection does, and waits for other runs in the same folder.
report::RunRecord run_stack(const stack::Request& request);

}  // namespace wheelyard::run
