#pragma once

#include "run/context.hpp"

namespace wheelyard::run {

// Converts the unit's wheel, or runs the package's own conda build.
void conda_step(StepContext& step);

// What that left for the unit, in this run or in one that was handed over.
std::vector<fs::path> conda_packages_of(const RunContext& run, const stack::PackageInCell& unit);

}  // namespace wheelyard::run
