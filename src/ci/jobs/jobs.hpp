#pragma once

// Splits one cell of a stack into CI jobs. Nothing in this folder depends on a particular CI service: a folder beside
// it describes its service with a `Service`, and writes the jobs in that service's syntax.

#include <string>
#include <vector>

#include "report/record.hpp"
#include "stack/ci_settings.hpp"
#include "stack/stack.hpp"

namespace wheelyard::ci {

using report::Stage;

// The properties of a CI service that affect how a stack is split.
struct Service {
  // The labels of the machine for a cell whose settings name no runner. `visual_studio` is as in the stack file.
  Strings (*default_runner)(const stack::Cell& cell, const std::string& visual_studio);
  // Whether the destination gets one publishing job after all cells, instead of one in each cell.
  bool (*needs_shared_publish_job)(const stack::Destination& destination);
  // The time limit of a job when `ci.timeout` is 0.
  uint64_t max_job_minutes;
  // Whether a job may serve several cells.
  bool groups_cells = true;
};

struct Job {
  std::string id;
  Stage stage = Stage::build;  // image, build, test or publish
  std::string subject;         // the package, test or destination; empty for all packages, and for the unnamed test
  Strings needs;               // the ids of the jobs that it waits for
  Strings runner;
  uint64_t timeout_minutes = 0;
  bool may_fail = false;            // every step in it has `allow-failure`
  std::string python;               // the version to install on the runner; empty if no step takes it from there
  std::string python_architecture;  // empty if it is the runner's
  Strings programs;                 // those that it needs for a toolchain or a Python: micromamba, uv, qemu
  Strings secrets;
  Strings selected_user_steps;  // the ids of the [[ci.before]] and [[ci.after]] steps whose `select` matches the cell
  bool makes_conda = false;
  bool needs_identity_token = false;
  std::string deployment_environment;
  uint64_t step_minutes = 0;    // the sum of its steps' time limits; 0 if a step has none
  bool may_join_build = false;  // a test job that needs nothing of its machine that the one build job lacks

  // These are set by "ci/jobs/groups.hpp". In a group, `python` has a line for each version.
  Strings cells;
  bool runs_tests = false;  // a build job that has taken in the test jobs
};

// Each job comes after those that it needs. Publishing jobs are included whatever their `when` says.
std::vector<Job> jobs_of(const stack::Stack& stack, const stack::ResolvedCell& cell, const Service& service);

// The images that the stack file declares and the cell's steps use, and the job that builds them.
std::vector<stack::Image> images_of(const stack::ResolvedCell& cell);
Job image_job(const stack::Stack& stack, const stack::ResolvedCell& cell, const Service& service);

// For a job whose steps may take `step_minutes` in all.
uint64_t job_minutes(const stack::CiSettings& ci, const Service& service, uint64_t step_minutes);

std::string publish_job_id(const stack::Destination& destination);
// "before-1", "after-2"
std::string user_step_id(std::string_view when, size_t index);

}  // namespace wheelyard::ci
