#pragma once

// Repeats a test's imports on the oldest system that the toolchain's tag promises.

#include "run/steps/python_hook.hpp"
#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

// Does nothing without a toolchain, or under emulation, where the whole test runs on that system. `importer` is the
// module that imports its arguments.
void import_on_oldest_system(const StepArgs& step, StepEnvironment& environment, const PythonHook& importer,
                             const Strings& modules);

}  // namespace wheelyard::run
