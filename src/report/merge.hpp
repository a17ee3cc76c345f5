#pragma once

// Merges the records of a CI run's jobs into the record that a single machine would have written.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/record.hpp"

namespace wheelyard::report {

// A CI job that fails outside `wheelyard run`, or whose runner is lost, leaves no record of the failure. Such jobs are
// found by comparing the records with the list of jobs that were due.
struct Expectation {
  // A record with one step for each job, as `wheelyard ci matrix --expected` writes it. A step's `package` or `name`
  // is what the job is limited to, and `allowed_failure` says that the job may fail.
  std::optional<RunRecord> jobs;
  bool workflow_failed = false;
};

// The id of the step that stands for a job. `cell` is empty for a job that serves all cells.
std::string job_step_id(const std::string& cell, const std::string& job);

struct MergedRun {
  RunRecord run;
  std::map<std::string, size_t> origins;  // by step id: the index of the record that it came from
  Strings notes;                          // caveats to show with the result
};

// The order of the records does not matter. If several have a result for one step, the job that did the work wins, and
// then the later one. A failed step is added for each expected job that left no record, unless a job that it needs had
// failed, and for a workflow that failed although no step did.
MergedRun merge_records(const std::vector<RunRecord>& records, const Expectation& expected);

}  // namespace wheelyard::report
