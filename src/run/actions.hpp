#pragma once

// Output for GitHub Actions: folded logs, annotations and the job summary.

#include <string_view>

#include "report/report.hpp"

namespace wheelyard::run {

bool under_actions();
// On GitHub or GitLab. Such a run neither publishes nor writes the shared cache.
bool is_pull_request();

// Prints the step's log as a group, then its warnings and its failure.
void show_step_in_actions(const report::StepRecord& step);
// `level` is "error" or "warning".
void annotate(std::string_view level, std::string_view title, std::string_view text);
void append_job_summary(const report::Report& report);

}  // namespace wheelyard::run
