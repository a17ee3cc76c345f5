#pragma once

// A stack in its repository, as GitHub Actions sees it: its jobs, and its paths as a workflow spells them.

#include <string>

#include "ci/jobs/pipeline.hpp"

namespace wheelyard::ci::github {

// The text of the workflows has a layout number. Committed files of an earlier layout must keep working, and their
// first job checks that they are up to date. So each layout can still be generated, and is never edited.
//   1  wheelyard 0.1.0
//   2  one job publishes to PyPI even with a token; a cancelled job stops; the matrix comes from a job without secrets
//   3  a job may serve several cells
constexpr unsigned newest_layout = 3;

const Service& service_for(unsigned layout);

struct Project : Pipeline {
  unsigned layout = newest_layout;
  fs::path repository;
  bool needs_history = false;  // a build may ask git for the history of this repository

  const stack::CiSettings& ci() const { return *stack.ci; }
  const Service& service() const { return service_for(layout); }
  // The path from the top of the repository. Throws if it is outside, or if a workflow would read it as a pattern.
  std::string relative(const fs::path& path) const;
  // The same for a path in the stack's .wheelyard folder.
  std::string work_path(const std::string& path) const { return relative(stack.root / ".wheelyard") + "/" + path; }
  std::string quoted_lock_path() const { return shell_quote(work_path("ci/wheelyard.lock")); }
  std::string workflow_path(const std::string& suffix) const {
    return ".github/workflows/" + ci().name + suffix + ".yml";
  }
  // "wheelyard VERB", with -f unless the stack file is the default one.
  std::string command(const std::string& verb) const;
};

Project load_project(const fs::path& stack_file, unsigned layout = newest_layout);

// The line after the first in a generated file. Layout 1 has none.
std::string layout_line(unsigned layout);
// The layout of the stack's workflows in its repository; the newest if there are none.
unsigned committed_layout(const stack::Stack& stack);

}  // namespace wheelyard::ci::github
