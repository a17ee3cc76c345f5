#pragma once

// What a killed run left: processes, containers, temporary files and the folders of its steps.

#include "base/os/traces.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {

// Removes what the last run in the workspace left, and starts this run's journal. Claim the workspace first.
TraceJournal clear_leftovers(const stack::Workspace& workspace);

// If this run is killed, the next one removes this step's folder, unless it holds a finished build.
void discard_if_killed(const fs::path& folder);

}  // namespace wheelyard::run
