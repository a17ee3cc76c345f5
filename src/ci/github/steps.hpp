#pragma once

// The steps and other parts that the three workflows share.

#include <string>

#include "ci/github/expression.hpp"
#include "ci/github/project.hpp"
#include "ci/github/yaml.hpp"

namespace wheelyard::ci::github {

// Sets each secret as a variable that is empty on a pull request, whose code is not trusted.
void add_guarded_secrets(Yaml& variables, const Strings& names);
// Adds to `names` the secrets that the user's steps mention for this kind of job.
void add_secrets_of_user_steps(Strings& names, const stack::CiSettings& ci, std::string_view job_kind);
// The `secrets` of a workflow_call trigger.
Yaml secret_declarations(const Strings& names);

// The job that steps are being written for.
struct JobContext {
  std::string_view kind;  // as in the key `jobs` of the user's steps: a stage, "lock" or "report"
  // An expression for the job's row in the matrix; empty for a job without a cell.
  std::string row;
  // The job is in the cell workflow, whose caller has already withheld the secrets from pull requests.
  bool is_called = false;
};

Yaml python_step(const std::string& row, bool with_architecture);
Yaml download_lock_step(const Project& project, const std::string& prefix);
// Each artifact that matches gets a subfolder of `path`, unless `merge` is set.
Yaml download_step(const std::string& pattern, const std::string& path, bool merge);
Yaml upload_step(const Project& project, const std::string& name, const Strings& paths, const std::string& if_none,
                 const std::string& condition = {});
// These carry a file from one run of the workflow to the next, in GitHub's cache.
Yaml restore_step(const std::string& name, const std::string& path);
Yaml save_step(const std::string& name, const std::string& path);
// Uploads the logs, the kept files and the run record as the artifact `name`@logs.
Yaml logs_step(const Project& project, const std::string& name);
Yaml script_step(const std::string& name, const Yaml& env, const std::string& script, const std::string& id = {});
// `wheelyard run`, as the last command of a script.
std::string run_command(const Project& project);

// All steps of a job: [[ci.before]] and the checkout, installing wheelyard, `middle`, then [[ci.after]].
Yaml steps_around(const Project& project, const JobContext& job, const std::vector<Yaml>& middle);

Yaml permissions(const Project& project, bool needs_identity_token = false, bool pushes_images = false);
// A workflow with everything but its jobs and its concurrency group.
Yaml start_workflow(const stack::CiSettings& ci, const std::string& name, Yaml triggers);
// Takes the job's runner and time limit from its row in the matrix.
void set_runner_from_row(Yaml& job, const std::string& row);

// A step of the user's after wheelyard's may be a gate, and it does not run once a cell has failed.
bool has_gate(const stack::CiSettings& ci);

}  // namespace wheelyard::ci::github
