#pragma once

// Carries out the steps of a plan: schedules them, shows their progress, and turns their failures into records.

#include <optional>
#include <vector>

#include "run/session.hpp"
#include "run/steps/step.hpp"

namespace wheelyard::run {

struct RunResults {
  std::vector<report::StepRecord> records;  // in the plan's order
  std::vector<StepResult> steps;            // likewise
  plan::WheelsByCell wheels;
};

// With `only`, which has a flag for each step, the other steps are not run. After Ctrl-C it returns what has been done.
RunResults execute(Session& session, const std::optional<std::vector<bool>>& only = {});

}  // namespace wheelyard::run
