#include "report/missing_jobs.hpp"

#include <algorithm>
#include <set>

namespace wheelyard::report {
namespace {

constexpr const char* job_log_hint = "the CI system's log of the job has the cause";

bool is_record_of(const RunRecord& record, const StepRecord& job) {
  const auto in_cell = [&](const std::string& cell) { return job.cell.empty() || cell == job.cell; };
  if (!contains(record.stages, std::string(name_of(job.stage))) ||
      std::ranges::none_of(record.cells, in_cell, &CellRecord::id))
    return false;
  const auto belongs_to_job = [&](const StepRecord& step) {
    return in_cell(step.cell) && step.stage == job.stage && step.name == job.name &&
           (job.package.empty() || step.package == job.package);
  };
  // The jobs of a skipped cell have no steps to tell them apart.
  return std::ranges::any_of(record.steps, belongs_to_job) ||
         std::ranges::none_of(record.steps, in_cell, &StepRecord::cell);
}

void add_jobs_without_records(RunRecord& run, const std::vector<RunRecord>& records, const RunRecord& expected) {
  if (records.empty()) {
    run = expected;
    run.steps.clear();
  }
  for (const CellRecord& cell : expected.cells) {
    if (std::ranges::count(run.cells, cell.id, &CellRecord::id) == 0) run.cells.push_back(cell);
  }
  std::set<std::string> failed_jobs;
  for (StepRecord job : expected.steps) {
    bool has_record = false;
    bool succeeded = false;
    for (const RunRecord& record : records) {
      if (!is_record_of(record, job)) continue;
      has_record = true;
      succeeded = succeeded || record.succeeded();
    }
    const bool was_blocked = std::ranges::any_of(job.after, [&](const auto& id) { return failed_jobs.contains(id); });
    if (!succeeded && !job.allowed_failure) failed_jobs.insert(job.id);
    if (has_record || was_blocked) continue;
    job.after.clear();
    job.state = State::failed;
    job.error = "the job left no record";
    job.hint = job_log_hint;
    run.steps.push_back(std::move(job));
  }
}

}  // namespace

std::string job_step_id(const std::string& cell, const std::string& job) {
  return (cell.empty() ? "" : cell + "/") + "job:" + job;
}

void add_missing_jobs(RunRecord& run, const std::vector<RunRecord>& records, const Expectation& expected) {
  if (expected.jobs) add_jobs_without_records(run, records, *expected.jobs);
  if (!expected.workflow_failed || !run.succeeded()) return;
  run.steps.push_back({.id = "workflow",
                       .stage = Stage::workflow,
                       .state = State::failed,
                       .error = "a job failed in a step other than wheelyard's",
                       .hint = job_log_hint});
}

}  // namespace wheelyard::report
