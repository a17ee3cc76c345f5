#pragma once

// The user's own scripts in the repair and the check. Each gets a copy of the wheel, so none can change the cache's.

#include <string>

#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

// `key` names a script in messages. The wheels that are returned lie in the step's folder.
class RepairScripts {
 public:
  RepairScripts(const StepArgs& step, StepEnvironment& environment) : step_(step), environment_(environment) {}

  // {wheel} is the one file in {out}. An empty script returns `wheel`.
  fs::path change(const stack::Template& script, const std::string& key, const fs::path& wheel);
  // {out} starts empty.
  fs::path convert(const stack::Template& script, const std::string& key, const fs::path& wheel);
  // Puts the last wheel at the top of the step's folder, and says whether a cache key covers it.
  void finish(RepairResult& result) const;

 private:
  fs::path run(const stack::Template& script, const std::string& key, const fs::path& wheel, const char* input_folder);

  const StepArgs& step_;
  StepEnvironment& environment_;
  std::string added_library_;  // the first that a script has put into the wheel
};

// Runs `check.command` and `check.abi3-command`, as far as they apply to the step's wheel.
void run_check_scripts(const StepArgs& step);

}  // namespace wheelyard::run
