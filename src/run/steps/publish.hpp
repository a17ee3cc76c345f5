#pragma once

// The publish stage: publishes one cell to one destination, if the destination's conditions hold and the cell passed.

#include <string>

#include "plan/origin.hpp"
#include "run/steps/step.hpp"

namespace wheelyard::run {

struct PublishArgs {
  const StepArgs& step;
  const stack::Destination& destination;
  Strings packages;    // those of the cell that this run handles
  bool is_whole_cell;  // no --package was given
  bool has_run_tests;  // this run has the check or the test stage, and so has reported their failures
  plan::OriginFinder& origins;
};

struct PublishStepResult {
  StepResult step;
  std::string install_command;  // empty unless the cell is there and the destination has a `url`
};

PublishStepResult run_publish(const PublishArgs& args);

}  // namespace wheelyard::run
