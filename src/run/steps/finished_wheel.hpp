#pragma once

// The last part of every step that ends with a finished wheel: describing it, and putting it into the handover.

#include <string>

#include "run/steps/step.hpp"

namespace wheelyard::run {

struct FinishArgs {
  const StepArgs& step;
  fs::path wheel;
  std::string sha256;
  const plan::WheelInputs& inputs;
  std::string lock_id;
  bool incremental;
};

plan::FinishedWheel describe_finished_wheel(const FinishArgs& args);

// Gives a built wheel the build tag of --respin, unless that is 0. Returns the wheel as the handover has it.
plan::FinishedWheel hand_over(const StepArgs& step, plan::FinishedWheel finished, unsigned respin);

}  // namespace wheelyard::run
