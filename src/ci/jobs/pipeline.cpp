#include "ci/jobs/pipeline.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ci/jobs/groups.hpp"
#include "stack/channel.hpp"

namespace wheelyard::ci {
namespace {

void merge_job(std::vector<PipelineJob>& jobs, const Job& job) {
  PipelineJob* known = find_by(jobs, &Job::id, job.id);
  if (known == nullptr) return jobs.push_back({job, job.secrets});
  if (known->subject != job.subject) {
    throw UsageError("'" + job.subject + "' and '" + known->subject + "' would both be the job " + job.id,
                     "rename one");
  }
  for (const std::string& id : job.needs) add_unique(known->needs, id);
  for (const std::string& name : job.secrets) add_unique(known->secrets, name);
  for (const std::string& name : job.programs) add_unique(known->programs, name);
  known->makes_conda |= job.makes_conda;
  known->may_fail |= job.may_fail;
  known->runs_tests |= job.runs_tests;
  if (!job.python_architecture.empty()) known->python_architecture = job.python_architecture;
  std::erase_if(known->secrets_of_every_cell, [&](const std::string& name) { return !contains(job.secrets, name); });
}

void add_cell(Pipeline& pipeline, const stack::Stack& stack, const stack::Cell& cell, const Service& service) {
  const stack::ResolvedCell resolved = stack.resolve(cell);
  pipeline.has_windows |= cell.system == stack::System::windows;
  std::vector<Job> jobs = jobs_of(stack, resolved, service);
  for (const Job& job : jobs) {
    merge_job(pipeline.jobs, job);
    for (const std::string& label : job.runner) add_unique(pipeline.runner_labels, label);
  }
  // The cell's tests move only if those of its whole group can, so the pipeline must allow for both.
  move_tests_into_build(jobs, *stack.ci, service);
  if (!jobs.empty() && jobs.front().runs_tests) merge_job(pipeline.jobs, jobs.front());
  pipeline.has_test_jobs |= find_by(jobs, &Job::stage, Stage::test) != nullptr;
  for (const stack::Image& image : images_of(resolved)) {
    if (!contains(pipeline.images, image)) pipeline.images.push_back(image);
  }
  for (const stack::Settings& package : resolved.packages) {
    if (package.source.kind != stack::Source::Kind::path) add_unique(pipeline.fetched_packages, package.name);
  }
}

void drop_test_jobs(std::vector<PipelineJob>& jobs) {
  const auto is_test = [](const Job& job) { return job.stage == Stage::test; };
  for (const std::string& id : filtered(jobs, is_test, &Job::id)) {
    for (Job& job : jobs) std::erase(job.needs, id);
  }
  std::erase_if(jobs, is_test);
}

// Cells may order their packages differently, so the merged jobs are sorted again: by their needs, then by stage.
void sort_by_needs(std::vector<PipelineJob>& jobs) {
  Strings placed;
  const auto must_wait = [&](const Job& job) {
    return !std::ranges::all_of(job.needs, [&](const std::string& id) { return contains(placed, id); });
  };
  const auto rank = [&](const Job& job) { return std::pair(must_wait(job), job.stage); };
  for (auto next = jobs.begin(); next != jobs.end(); ++next) {
    const auto best = std::ranges::min_element(next, jobs.end(), {}, rank);
    if (must_wait(*best)) {
      throw UsageError("with a job per package, " + best->id + " is in a cycle: the cells' needs run both ways",
                       "set ci.job-per-package = false");
    }
    std::rotate(next, best, best + 1);
    placed.push_back(next->id);
  }
}

}  // namespace

Pipeline load_pipeline(const fs::path& stack_file, const Service& service) {
  std::vector<stack::Stack> stacks;
  // The Python is fixed, because the committed files must not depend on the machine that writes them.
  for (const std::string& channel : stack::channel_names()) {
    stacks.push_back(stack::load_stack(stack_file, {.channel = channel, .python = "3.12"}));
  }
  Pipeline pipeline{stacks.front()};
  for (const stack::Stack& stack : stacks) {
    for (const stack::Cell& cell : stack.cells) add_cell(pipeline, stack, cell, service);
  }
  // An input may give the tests another runner.
  if (!pipeline.has_test_jobs && pipeline.stack.ci->inputs.empty()) drop_test_jobs(pipeline.jobs);
  sort_by_needs(pipeline.jobs);
  return pipeline;
}

}  // namespace wheelyard::ci
