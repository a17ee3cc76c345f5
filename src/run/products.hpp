#pragma once

// The last part of every step that ends with a finished wheel.

#include "run/context.hpp"

namespace wheelyard::run {

// Describes the step's wheel, which has this SHA-256.
plan::FinishedWheel make_product(StepContext& step, const fs::path& wheel, const std::string& sha256);

// Gives the wheel the build tag of --respin, hands it over, and offers it to the steps that wait for it.
void deliver(StepContext& step, plan::FinishedWheel product);

}  // namespace wheelyard::run
