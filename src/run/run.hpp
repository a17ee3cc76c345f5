#pragma once

// The entry points of this layer.

#include <string>

#include "report/record.hpp"
#include "stack/request.hpp"

namespace wheelyard::run {

// Locks, plans and runs. A step's failure and Ctrl-C during the steps are in the record; what is wrong before any step
// starts is thrown. It may be called again and again, as a bisection does, and waits for other runs in the same folder.
report::RunRecord run_stack(const stack::Request& request);

// Opens the environment of one step of the request's one cell and package, after making the wheels that it needs.
// `title` is "build", "test" or "test:NAME". Runs `script` there, or else the user's shell, and returns its exit code.
int open_step_shell(stack::Request request, const std::string& title, const std::string& script);

}  // namespace wheelyard::run
