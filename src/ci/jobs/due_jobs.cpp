#include "ci/jobs/due_jobs.hpp"

#include "base/os/system.hpp"
#include "base/version.hpp"
#include "report/merge.hpp"

namespace wheelyard::ci {
namespace {

report::StepRecord step_for_job(const std::string& cell, const Job& job) {
  report::StepRecord step{
      .id = report::job_step_id(cell, job.id), .stage = job.stage, .cell = cell, .allowed_failure = job.may_fail};
  (job.stage == Stage::build ? step.package : step.name) = job.subject;
  for (const std::string& need : job.needs) step.after.push_back(report::job_step_id(cell, need));
  return step;
}

}  // namespace

DueJobs due_jobs(const stack::Stack& stack, const std::vector<stack::Cell>& cells, const ci_host::Trigger& trigger,
                 const Service& service) {
  DueJobs due;
  Strings not_due;
  for (const stack::Destination& destination : stack.destinations) {
    if (trigger.is_pull_request() || destination.when.unmet(stack.choices.channel, trigger)) {
      not_due.push_back(publish_job_id(destination));
    } else if (service.needs_shared_publish_job(destination)) {
      due.shared_publish_jobs.push_back({publish_job_id(destination), Stage::publish, destination.name});
    }
  }
  for (const stack::Cell& cell : cells) {
    std::vector<Job> jobs = jobs_of(stack, stack.resolve(cell), service);
    std::erase_if(jobs, [&](const Job& job) { return contains(not_due, job.id); });
    if (!jobs.empty()) due.cells.push_back({cell, std::move(jobs)});
  }
  return due;
}

std::vector<CellJobs> due_image_jobs(const stack::Stack& stack, const std::vector<stack::Cell>& cells,
                                     const Service& service) {
  std::vector<std::pair<std::string, stack::Image>> covered;
  std::vector<CellJobs> due;
  for (const stack::Cell& cell : cells) {
    if (!cell.is_linux()) continue;
    const stack::ResolvedCell resolved = stack.resolve(cell);
    const size_t covered_before = covered.size();
    for (const stack::Image& image : images_of(resolved)) {
      if (!contains(covered, std::pair(cell.arch, image))) covered.emplace_back(cell.arch, image);
    }
    if (covered.size() > covered_before) due.push_back({cell, {image_job(stack, resolved, service)}});
  }
  return due;
}

report::RunRecord expected_record(const stack::Stack& stack, const DueJobs& due) {
  report::RunRecord record{.program_version = std::string(program_version()),
                           .stack_file = stack.file.filename().string(),
                           .channel = stack.choices.channel,
                           .started_ms = unix_now() * 1000};
  for (const auto& [cell, jobs] : due.cells) {
    record.cells.push_back({cell.id, cell.platform, cell.python, cell.variant});
    for (const Job& job : jobs) record.steps.push_back(step_for_job(cell.id, job));
  }
  for (const Job& job : due.shared_publish_jobs) record.steps.push_back(step_for_job("", job));
  return record;
}

}  // namespace wheelyard::ci
