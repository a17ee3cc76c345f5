#pragma once

// What a killed run left: processes, containers, temporary files and the folders of its steps.

#include "base/os/traces.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {

// Clears away what the last run in the workspace left, and starts to note what this one would. Claim the workspace
// first.
TraceJournal take_over(const stack::Workspace& workspace);

// Has the next run remove this folder of a step if this one is killed, unless it then holds a finished build.
void discard_if_killed(const fs::path& folder);

}  // namespace wheelyard::run
