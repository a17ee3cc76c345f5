#pragma once

// Joins the jobs of cells that differ only in their Python. One `wheelyard run` then builds them all, and so builds a
// pure or stable-ABI wheel once, and runs `build.setup` once if `ci.group` says so.

#include <functional>
#include <string>
#include <vector>

#include "ci/jobs/due_jobs.hpp"
#include "ci/jobs/wheel_reach.hpp"

namespace wheelyard::ci {

// One chain of jobs. The jobs of a cell that stands alone have no Job::cells.
struct JobGroup {
  // A cell's id; "manylinux_x86_64" for a platform; or for some of its Pythons "cp312.cp313-manylinux_x86_64".
  std::string name;
  std::vector<Job> jobs;
};

using ReachOfWheel = std::function<WheelReach(const stack::PackageInCell&)>;

std::vector<JobGroup> group_jobs(const stack::Stack& stack, const std::vector<CellJobs>& cells, const Service& service,
                                 const ReachOfWheel& reach_of);

// For `ci.group = "platform"`: moves the tests into the build job, if all of them can run there.
void move_tests_into_build(std::vector<Job>& jobs, const stack::CiSettings& ci, const Service& service);

}  // namespace wheelyard::ci
