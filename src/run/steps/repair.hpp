#pragma once

// The repair stage: writes the stack's version and pins into a built wheel, and bundles the libraries that it needs.

#include <memory>
#include <string>
#include <vector>

#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

// A repaired wheel of this package in an earlier cell.
struct OtherRepair {
  const stack::Cell* cell;
  fs::path wheel;
};

struct RepairArgs {
  const StepArgs& step;
  fs::path built_wheel;
  bool may_have_other_label;                           // it was built in another cell, which has a `local-version`
  std::shared_ptr<StepEnvironment> build_environment;  // null unless the build has just run
  bool keep_build_folder;
  std::vector<OtherRepair> others;
};

struct RepairResult {
  fs::path wheel;  // in the step's folder
  std::vector<report::BundledLibrary> bundled;
  Strings external;  // the libraries that were left out
};

RepairResult run_repair(const RepairArgs& args);

}  // namespace wheelyard::run
