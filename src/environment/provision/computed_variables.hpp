#pragma once

// The stack file's `env-from`: variables whose values are what scripts print.

#include "base/process/process.hpp"

namespace wheelyard::environment {

class Environment;

// Runs the scripts of Spec::computed, once the environment is activated. A script sees the values of `env`, and runs
// after the scripts whose variables it names, directly or through `env`. White space at the end of a value is dropped.
Variables compute_variables(Environment& environment);

}  // namespace wheelyard::environment
