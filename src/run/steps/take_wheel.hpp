#pragma once

// The two steps that take the place of a build and its repair, where the wheel exists already.

#include "run/steps/step.hpp"

namespace wheelyard::run {

// For a `wheel` source: fetches the file into the handover, and returns its path there.
fs::path take_source_wheel(const StepArgs& step);

// Returns the wheel that an earlier run left. Throws if it is missing or damaged, or does not belong to this run.
plan::FinishedWheel take_handed_over_wheel(const StepArgs& step);

}  // namespace wheelyard::run
