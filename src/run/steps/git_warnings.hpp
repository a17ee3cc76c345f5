#pragma once

// Warns where a build had less git history than it wanted, so that its version is likely to be wrong.

#include <functional>

#include "run/steps/step.hpp"

namespace wheelyard::run {

// For every build step, whether or not it does its work.
void warn_if_shallow(const StepArgs& step);
// Runs the build. Its log and its wheel's version may then show that it asked for history that its files did not
// announce.
fs::path watch_for_missed_history(const StepArgs& step, const std::function<fs::path()>& build);

}  // namespace wheelyard::run
