#pragma once

// A CI job that fails outside `wheelyard run`, or whose runner is lost, leaves no record of the failure. This finds
// such jobs by comparing the records with the list of jobs that were due.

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

// `run` is the merge of `records`. Adds a failed step to it for each job that left no record, unless a job that it
// needs had failed. If the workflow failed and no step shows why, adds a failed step for that too.
void add_missing_jobs(RunRecord& run, const std::vector<RunRecord>& records, const Expectation& expected);

}  // namespace wheelyard::report
