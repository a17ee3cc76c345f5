#pragma once

#include "run/context.hpp"

namespace wheelyard::run {

// Puts the run's wheels into its record, each once.
void record_wheels(const RunContext& run, report::RunRecord& record);

// Lists in the wheelhouse each wheel that passed in every cell that used it, as did all that it needs to run. Adds
// their places and the install lines to the record.
void fill_wheelhouse(const RunContext& run, report::RunRecord& record);

}  // namespace wheelyard::run
