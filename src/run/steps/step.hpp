#pragma once

// What all steps have in common. A step is a function from a struct of arguments to a result, and throws an Error to
// fail. It sees nothing of other steps but the wheels that it is given.

#include <optional>
#include <string>
#include <vector>

#include "lock/input_resolver.hpp"
#include "plan/handover.hpp"
#include "run/step_log.hpp"

namespace wheelyard::run {

struct StepArgs {
  std::string id;
  stack::PackageInCell package;  // has no settings for a step of the whole cell
  plan::CellWheels wheels;       // the finished ones, of the package and all that it needs, or of the whole cell
  unsigned jobs;
  lock::InputResolver& resolver;
  const stack::Workspace& workspace;
  StepLog& log;

  fs::path folder() const { return workspace.step_folder(id); }
  const plan::FinishedWheel& wheel() const { return wheels.at(package.name()); }
  std::vector<fs::path> paths_of(const Strings& packages) const {
    std::vector<fs::path> paths;
    for (const std::string& name : packages) paths.push_back(wheels.at(name).path);
    return paths;
  }
};

// How a step that makes no wheel ended.
struct StepResult {
  std::string skipped;  // why, if it was
  Strings reasons;
  Strings outputs;
  std::vector<report::Finding> findings;
  std::optional<Error> failure;  // for a step that fails and still has outputs or findings
};

}  // namespace wheelyard::run
