#pragma once

// The GitHub Actions workflows of a stack.
//
// `needs` waits for a whole matrix, so a matrix cannot chain build, test and publish cell by cell. Instead the
// top-level workflow's matrix calls a second workflow once per cell, and that one holds the chain.
//
// Artifacts are named PREFIX@CELL@JOB@CONTENT. No name has an "@", so a pattern for one cell matches no other.

#include <map>
#include <string>

#include "ci/github/steps.hpp"

namespace wheelyard::ci {

Project load_project(const stack::fs::path& stack_file);

// The text of each file, by its path in the repository.
std::map<std::string, std::string> workflows_of(const Project& project);

// What is to be done to the repository's files.
struct WorkflowChanges {
  std::map<std::string, std::string> writes;
  Strings removals;

  bool empty() const { return writes.empty() && removals.empty(); }
};

// Throws rather than replace a file that was not written from this stack file.
WorkflowChanges workflow_changes(const Project& project);
void apply_changes(const Project& project, const WorkflowChanges& changes);

Yaml top_workflow(const Project& project);
Yaml cell_workflow(const Project& project);
Yaml image_workflow(const Project& project);
// The secrets that the top-level workflow passes to that of a cell.
Strings cell_secrets(const Project& project);

}  // namespace wheelyard::ci
