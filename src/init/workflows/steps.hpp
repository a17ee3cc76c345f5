#pragma once

// Follows a GitHub workflow through its matrices, conditions, and local workflows and actions, to the steps that a
// release would run.

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "stack/document.hpp"

namespace wheelyard::init {

struct WorkflowVariable {
  std::string value;
  stack::Origin origin;
  bool is_of_step = false;  // not of the job or the workflow
};

using WorkflowVariables = std::map<std::string, WorkflowVariable>;

// One step in one combination of its job's matrix. Any text may hold `unknown_text`.
struct WorkflowStep {
  stack::Origin origin;
  Strings runner;        // its labels
  std::string platform;  // of the runner, as in manylinux_aarch64; empty if the labels do not tell
  std::string uses;
  std::map<std::string, std::string> with;
  std::string run;
  std::string folder;  // in which `run` starts, from the top of the repository
  WorkflowVariables variables;
};

struct WorkflowSteps {
  std::vector<WorkflowStep> steps;
  std::set<std::string> called;  // the local workflows and actions that were followed
};

// The steps whose `uses` or `run` has the word. A step whose condition is unknown counts. `file` is relative to `top`,
// the top of the repository. Throws an Error if a file cannot be understood.
WorkflowSteps steps_that_name(std::string_view word, const std::filesystem::path& top, const std::string& file);

}  // namespace wheelyard::init
