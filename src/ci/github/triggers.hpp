#pragma once

// What starts the top-level workflow, and how a run's event and inputs reach `wheelyard lock`.

#include <string>

#include "ci/github/steps.hpp"

namespace wheelyard::ci::github {

// Whether the workflow can be started by hand, or called by another.
bool has_inputs(const stack::CiSettings& ci);

// The value of the workflow's key `on`.
Yaml triggers(const Project& project);

// The step that runs `wheelyard lock`, with the channel for the event and the flags for the inputs.
Yaml lock_step(const Project& project);

// What the names of a run's artifacts start with. One run may call the workflow several times.
std::string artifact_prefix(const stack::CiSettings& ci);

}  // namespace wheelyard::ci::github
