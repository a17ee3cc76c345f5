#pragma once

// The end of a run: its wheels go into the record, and those that passed into the wheelhouse, a local index.

#include "plan/handover.hpp"
#include "plan/plan.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {

// Puts the run's wheels into its record, each once.
void record_wheels(const plan::Plan& plan, const plan::WheelsByCell& wheels, report::RunRecord& record);

// Lists each wheel that passed in every cell that used it, if all that it needs to run passed too. Adds the paths and
// the install commands to the record. Withdraws the earlier wheels that no longer fit the others, or the stack file.
void fill_wheelhouse(const stack::Workspace& workspace, const plan::Plan& plan, const plan::WheelsByCell& wheels,
                     lock::InputResolver& resolver, report::RunRecord& record);

}  // namespace wheelyard::run
