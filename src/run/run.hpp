#pragma once

// `wheelyard run`, from the request to the saved record, and `wheelyard shell`, which opens one step's environment.

#include <string>

#include "report/record.hpp"
#include "stack/request.hpp"

namespace wheelyard::run {

// Locks, plans and runs. A step's failure and Ctrl-C during the steps are in the record; a fault before any step starts
// is thrown. It may be called repeatedly, as a bisection does, and waits for other runs in the same folder.
report::RunRecord run_stack(const stack::Request& request);

// Throws, with the reasons, if the selection left the run nothing to do.
void require_some_work(const stack::Request& request, const report::RunRecord& record);

// The request has one cell and one package. `title` is "build", "test" or "test:NAME". Makes the wheels that this step
// needs, runs `script` or else the user's shell in its environment, and returns the exit code.
int open_step_shell(stack::Request request, const std::string& title, const std::string& script);

}  // namespace wheelyard::run
