#pragma once

// Every job that any cell can have, on any channel. A service's configuration is written once from this and committed.
// Which of the jobs one run starts depends on its inputs: see "ci/jobs/due_jobs.hpp".

#include <vector>

#include "ci/jobs/jobs.hpp"

namespace wheelyard::ci {

// The jobs of all cells that have one id, merged. `needs` and `secrets` are the unions over the cells.
struct PipelineJob : Job {
  Strings secrets_of_every_cell;
};

struct Pipeline {
  stack::Stack stack;             // as loaded for the first channel
  std::vector<PipelineJob> jobs;  // each after those that it needs
  bool has_windows = false;
  bool has_test_jobs = false;  // whether the tests of some cell cannot move into its build job
  Strings runner_labels;
  Strings fetched_packages;  // those whose source is not a local folder, so that a run may choose another
  std::vector<stack::Image> images;
};

Pipeline load_pipeline(const fs::path& stack_file, const Service& service);

}  // namespace wheelyard::ci
