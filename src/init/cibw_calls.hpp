#pragma once

// Finds where a project's GitHub workflows run cibuildwheel, and with what.

#include <optional>
#include <vector>

#include "init/init.hpp"
#include "init/workflows/steps.hpp"

namespace wheelyard::init {

// One run of cibuildwheel. Its flags are turned into the variables that mean the same.
struct CibwCall {
  stack::Origin origin;  // empty for a run on this machine
  std::string system;    // that it builds for; empty if only a run can tell
  std::string host;      // the runner's platform; empty likewise
  Strings runner;
  std::optional<fs::path> config_file;
  WorkflowVariables variables;
};

struct CibwWorkflows {
  std::vector<CibwCall> calls;  // for the request's project; those of a workflow that publishes come first
  std::string text;             // of all that mention cibuildwheel, in lower case
};

// Adds a note for each call and each variable that cannot be carried over.
CibwWorkflows read_cibw_workflows(const InitRequest& request, Notes& notes);

}  // namespace wheelyard::init
