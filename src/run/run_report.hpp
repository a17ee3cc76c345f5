#pragma once

// Presents the record of a run: as an HTML page, as the summary of a CI job, and with paths that the user can type.

#include "report/record.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {

// Renders the record that the run has saved as .wheelyard/report.html, and under GitHub Actions as the job summary.
// A failure here is only a warning, and does not change the run's result.
void write_reports(const stack::Workspace& workspace);

// In the record, the paths of a step's log and artifacts are relative to `root`. This gives them as the user would
// type them.
report::StepRecord with_paths_for_user(report::StepRecord step, const fs::path& root);

}  // namespace wheelyard::run
