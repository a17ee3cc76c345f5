#pragma once

// What starts the top-level workflow, and how a run's event and inputs reach `wheelyard lock`.

#include <string>

#include "ci/github/steps.hpp"

namespace wheelyard::ci {

// The value of `on`.
Yaml triggers(const Project& project);

// The step that makes the lock.
Yaml lock_step(const Project& project);

// An expression's text for the cells that a run is narrowed to; empty if the workflow has no inputs.
std::string only_input(const stack::CiSettings& ci);

// What the names of a run's artifacts start with. One run may call the workflow several times.
std::string artifact_prefix(const stack::CiSettings& ci);

}  // namespace wheelyard::ci
