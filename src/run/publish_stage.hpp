#pragma once

#include <optional>

#include "run/context.hpp"

namespace wheelyard::run {

// Publishes one cell to one destination, if that is due and the cell has passed.
void publish_step(StepContext& step);

// Adds a line for each destination with a `url` that the run has published to.
void add_published_install_lines(const RunContext& run, report::RunRecord& record);

}  // namespace wheelyard::run
