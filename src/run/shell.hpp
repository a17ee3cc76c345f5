#pragma once

// `wheelyard shell`: opens the environment of one build or test, after making the wheels that it needs.

#include <string>

#include "stack/request.hpp"

namespace wheelyard::run {

// The request has one cell and one package. `title` is "build", "test" or "test:NAME". Runs `script` in that step's
// environment, or else the user's shell, and returns its exit code.
int open_step_shell(stack::Request request, const std::string& title, const std::string& script);

}  // namespace wheelyard::run
