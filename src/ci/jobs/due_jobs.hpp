#pragma once

// The jobs that one CI run starts, given its lock, its selection of cells and the event that triggered it.

#include <vector>

#include "ci/jobs/jobs.hpp"
#include "ci_host/ci_host.hpp"

namespace wheelyard::ci {

struct CellJobs {
  stack::Cell cell;
  std::vector<Job> jobs;  // never empty
};

struct DueJobs {
  std::vector<CellJobs> cells;
  std::vector<Job> shared_publish_jobs;  // with only their id, stage and subject
};

DueJobs due_jobs(const stack::Stack& stack, const std::vector<stack::Cell>& cells, const ci_host::Trigger& trigger,
                 const Service& service);

// An image job for the first cell that uses each declared image on each architecture.
std::vector<CellJobs> due_image_jobs(const stack::Stack& stack, const std::vector<stack::Cell>& cells,
                                     const Service& service);

// A run record with one step for each job, from which `wheelyard report --expected` tells which jobs were lost.
report::RunRecord expected_record(const stack::Stack& stack, const DueJobs& due);

}  // namespace wheelyard::ci
