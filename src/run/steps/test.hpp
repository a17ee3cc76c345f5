#pragma once

// The test stage: installs a finished wheel and its needs into a new environment, and imports and tests it there.

#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

struct TestArgs {
  const StepArgs& step;
  const stack::Test& test;
};

StepResult run_test(const TestArgs& args);

StepEnvironment::Options test_environment_options(const TestArgs& args);

}  // namespace wheelyard::run
