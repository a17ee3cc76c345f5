#pragma once

#include "run/step_environment.hpp"

namespace wheelyard::run {

// Regenerates the package's checked-in files in a copy of its source. If one differs, the step fails with the
// difference, and the new file is kept as an artifact.
void check_generated_files(StepContext& step, StepEnvironment& site);

}  // namespace wheelyard::run
