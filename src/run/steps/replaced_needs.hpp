#pragma once

// For `test.replace-needs`: makes sure that a test runs on the release that it names, and records which that is.

#include <map>
#include <string>

#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

// Before anything is installed. Throws if a replacement is another project, or one that the stack's wheels exclude.
void require_fitting_replacements(const StepArgs& step);

// The installed version of each replacement, by project. Throws if one is not what the test asks for.
std::map<std::string, std::string> installed_replacements(const StepArgs& step, StepEnvironment& environment);

}  // namespace wheelyard::run
