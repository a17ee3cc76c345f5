#pragma once

// The jobs that a stack needs, apart from how a workflow spells them.
//
// A workflow is written once and holds every job that any cell can have: its Shape. Which of them a cell has in one
// run, and on which machines, depends on that run's inputs, so the lock job works it out (see matrix.hpp).

#include <string>
#include <vector>

#include "stack/ci_settings.hpp"
#include "stack/stack.hpp"

namespace wheelyard::ci {

// One job of one cell.
struct Job {
  std::string id;
  std::string kind;     // image, build, test, publish
  std::string subject;  // the package, test or destination; empty for all packages, and for the unnamed test
  Strings needs;        // ids
  Strings runner;
  uint64_t minutes = 0;
  bool optional = false;     // all that it does may fail
  std::string python;        // to install, if it works on the host
  std::string architecture;  // of that Python, if it is not the runner's
  Strings secrets;
  Strings steps;  // the ids of those of the user's steps that have a selector, and that it gets
  bool makes_conda = false;
  bool asks_for_token = false;
  std::string environment;
};

// A destination that is published to from the top-level workflow, as PyPI's trusted publishing demands.
bool is_top_level(const stack::Destination& destination);
std::string publish_job_id(const stack::Destination& destination);

// Each after those that it needs. Publishing jobs are there whatever their conditions.
std::vector<Job> jobs_of(const stack::Stack& stack, const stack::ResolvedCell& cell);

// The declared images that the cell's steps use.
std::vector<stack::Image> images_of(const stack::ResolvedCell& cell);
Job image_job(const stack::Stack& stack, const stack::ResolvedCell& cell);

// "before-1", "after-2"
std::string step_id(std::string_view when, size_t index);

// The variable in which a workflow hands over the value of an expression in a runner's label.
std::string expression_variable(const std::string& expression);

struct JobShape {
  Job job;                 // with the needs and secrets of every cell
  Strings common_secrets;  // those that it has in all cells
};

struct Shape {
  std::vector<JobShape> jobs;
  size_t shards = 1;
  bool has_windows = false;
  Strings expressions;
  Strings switchable;  // the packages that get an input for their source
  std::vector<stack::Image> images;

  const JobShape* find(std::string_view id) const;
};

constexpr size_t most_jobs_in_a_matrix = 256;

// `stacks` is one stack file, loaded for each channel.
Shape shape_of(const std::vector<stack::Stack>& stacks);
std::vector<stack::Stack> load_for_each_channel(const stack::fs::path& file);

}  // namespace wheelyard::ci
