#pragma once

// The conda stage: converts a finished wheel to a conda package, or runs the package's own conda build.

#include <vector>

#include "run/steps/step.hpp"

namespace wheelyard::run {

struct CondaArgs {
  const StepArgs& step;
  bool incremental;
};

StepResult run_conda(const CondaArgs& args);

// What that stage left for the package, in this run or in one that was handed over.
std::vector<fs::path> conda_packages_of(const stack::Workspace& workspace, const stack::PackageInCell& package);

}  // namespace wheelyard::run
