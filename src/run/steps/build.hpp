#pragma once

// The build stage: makes a wheel from a source, through the project's back end or `build.command`.

#include <memory>
#include <string>

#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

struct BuildArgs {
  const StepArgs& step;
  std::string key;  // in the cache; the build folder is marked with it
  bool incremental;
};

struct BuildResult {
  fs::path wheel;
  std::shared_ptr<StepEnvironment> environment;  // still running, for the repair
};

BuildResult run_build(const BuildArgs& args);

StepEnvironment::Options build_environment_options(const StepArgs& step, bool incremental);

}  // namespace wheelyard::run
