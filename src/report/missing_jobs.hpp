#pragma once

// A job that fails before or after `wheelyard run`, or whose runner is lost, leaves no record of that. What the CI
// system knows fills the gap.

#include <optional>
#include <vector>

#include "report/record.hpp"

namespace wheelyard::report {

struct Expectation {
  // A record with one step for each job, as `wheelyard ci matrix --expected` writes it. A step's `package` or `name`
  // is what the job is limited to, and `allowed_failure` says that the job may fail.
  std::optional<RunRecord> jobs;
  bool workflow_failed = false;
};

// The id of the step that stands for a job. `cell` is empty for a job that serves all cells.
std::string job_step_id(const std::string& cell, const std::string& job);

// Adds to `run`, which is merged from `records`, a failed step for each job that could start and left no record. A
// failed workflow that is still unexplained gets one too.
void add_missing_jobs(RunRecord& run, const std::vector<RunRecord>& records, const Expectation& expected);

}  // namespace wheelyard::report
