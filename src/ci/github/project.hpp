#pragma once

// A stack in its repository, as GitHub Actions sees it: its jobs, and its paths as a workflow spells them.

#include <string>

#include "ci/jobs/pipeline.hpp"

namespace wheelyard::ci::github {

extern const Service service;

struct Project : Pipeline {
  fs::path repository;
  bool needs_history = false;  // a build may ask git for the history of this repository

  const stack::CiSettings& ci() const { return *stack.ci; }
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

Project load_project(const fs::path& stack_file);

}  // namespace wheelyard::ci::github
