#pragma once

// Finds what a test that has passed took from outside its own folders: packages, libraries, programs and scripts.

#include <optional>

#include "plan/watches.hpp"
#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

// `loaded` has the files that its Python processes loaded. Nothing if the test reaches something that cannot be
// watched.
std::optional<plan::Watches> reach_of_test(const StepArgs& step, StepEnvironment& environment, const Strings& loaded);

}  // namespace wheelyard::run
