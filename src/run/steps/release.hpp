#pragma once

// Publishes all cells to PyPI as one release. A release is public from its first file, and PyPI never frees a name, so
// nothing is sent until every cell has passed and every file has been checked.

#include <map>
#include <string>
#include <vector>

#include "run/steps/step.hpp"

namespace wheelyard::run {

// The result of each publish step, by its id.
using ReleaseResults = std::map<std::string, StepResult>;

// `steps` has the destination's publish step of each cell that can run here.
ReleaseResults run_release(const plan::Plan& plan, const std::vector<StepArgs>& steps);

}  // namespace wheelyard::run
