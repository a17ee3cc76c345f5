#pragma once

// The GitHub Actions workflows of a stack.
//
// `needs` waits for a whole matrix, so a matrix cannot chain build, test and publish cell by cell. Instead, the matrix
// of the top-level workflow calls a second workflow once per cell or group of cells, which holds that chain.
//
// Artifacts are named PREFIX@CELL@JOB@CONTENT, where CELL may be a group's name. No name has an "@", so a pattern for
// one cell matches no other.

#include <map>
#include <string>

#include "ci/github/steps.hpp"

namespace wheelyard::ci::github {

// What brings the repository's workflow files up to date. Paths start at the top of the repository.
struct WorkflowChanges {
  std::map<std::string, std::string> writes;
  Strings removals;

  bool empty() const { return writes.empty() && removals.empty(); }
};

// Throws rather than replace a file that was not written from this stack file.
WorkflowChanges workflow_changes(const Project& project);
// Whether the repository has the files of an earlier layout, and those agree with the stack file.
bool has_current_files_of_old_layout(const Project& project);
void apply_changes(const Project& project, const WorkflowChanges& changes);

Yaml top_workflow(const Project& project);
Yaml cell_workflow(const Project& project);
Yaml image_workflow(const Project& project);
// The secrets that the top-level workflow passes to that of a cell.
Strings cell_secrets(const Project& project);

}  // namespace wheelyard::ci::github
