#pragma once

#include "run/workspace.hpp"

namespace wheelyard::run {

// Renders the record that the run has saved as .wheelyard/report.html, and under GitHub Actions as the job summary.
// A failure here is only a warning: the run's result stands.
void write_reports(const Workspace& workspace);

}  // namespace wheelyard::run
