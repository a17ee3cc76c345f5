#pragma once

// What a build asks the back end before the wheel: its requirements, and perhaps the version.

#include <optional>
#include <string>

#include "environment/install/pep517.hpp"
#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

// Installs what the back end asks for. With `wants_version`, returns the project's version, if the back end can tell it
// without a build. `other_inputs` is a digest of the build's inputs besides its sources, or empty if they are not
// known.
std::optional<std::string> ask_backend(const StepArgs& step, StepEnvironment& environment,
                                       const environment::BackendCall& call, bool wants_version,
                                       const std::string& other_inputs);

}  // namespace wheelyard::run
