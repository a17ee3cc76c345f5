#pragma once

// The parts that the three workflows are made of.

#include <string>

#include "ci/github/yaml.hpp"
#include "ci/jobs/expression.hpp"
#include "ci/jobs/jobs.hpp"

namespace wheelyard::ci {

// All that a workflow is written from.
struct Project {
  stack::Stack stack;
  Shape shape;
  stack::fs::path repository;

  const stack::CiSettings& ci() const { return *stack.ci; }
  // From the repository's top folder. Throws if the path is outside, or has what a workflow would read as syntax.
  std::string relative(const stack::fs::path& path) const;
  // A path in the stack's .wheelyard folder.
  std::string own(const std::string& path) const { return relative(stack.root / ".wheelyard") + "/" + path; }
  // "wheelyard VERB", with -f if that is needed.
  std::string command(const std::string& verb) const;
  std::string workflow_path(const std::string& suffix) const {
    return ".github/workflows/" + ci().name + suffix + ".yml";
  }
};

// A secret's value in a workflow that events start: empty on a pull request.
std::string guarded_secret(const std::string& name);
// The secrets that the user's steps for a kind of job mention.
Strings secrets_of_steps(const stack::CiSettings& ci, const std::string& kind);

// The job of a workflow that steps are written for.
struct JobContext {
  std::string kind;
  // An expression for the job's row in the matrix; empty for a job without a cell.
  std::string row;
  // In the called workflow, whose caller has already kept the secrets from pull requests.
  bool called = false;
};

Yaml python_step(const std::string& row, bool with_architecture);
Yaml download_step(const std::string& how, const std::string& name, const std::string& path, bool merge = false);
Yaml upload_step(const Project& project, const std::string& name, const Strings& paths, const std::string& if_none,
                 const std::string& condition = {});
// Fetch and store a file that goes from one run of the workflow to the next.
Yaml restore_step(const std::string& name, const std::string& path);
Yaml save_step(const std::string& name, const std::string& path);
// The logs, kept files and run record. `name` lacks its last part.
Yaml logs_step(const Project& project, const std::string& name);
Yaml script_step(const std::string& name, const Yaml& env, const std::string& script, const std::string& id = {});

// The user's first steps, the checkout and the installation; then `middle`; then the user's last steps.
Yaml steps_around(const Project& project, const JobContext& job, const std::vector<Yaml>& middle);

Yaml permissions(const Project& project, bool asks_for_token = false, bool pushes_images = false);
// What every workflow has between its triggers and its jobs.
Yaml start_workflow(const stack::CiSettings& ci, const std::string& name, Yaml triggers);
// A job of the top level on `ci.runner`.
Yaml plain_job(const Project& project, const Strings& needs, const std::string& condition);
// The variables through which `wheelyard ci matrix` gets the values of the runners' expressions.
Yaml label_variables(const Shape& shape);
// `ci.owner` as a condition; empty without one.
std::string owner_guard(const stack::CiSettings& ci);

}  // namespace wheelyard::ci
