#pragma once

// The part of a build that checks that generated files, which are kept in the source, are up to date.

#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

// Regenerates the package's checked-in files in a copy of its source. If one differs, the step fails with the
// difference, and the new file is kept as an artifact.
void check_generated_files(const StepArgs& step, StepEnvironment& environment);

}  // namespace wheelyard::run
