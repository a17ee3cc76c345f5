#pragma once

// What `pin-needs = "stable"` and `build.torch-target` add to the build and the repair.
//
// The proof has two halves. TORCH_TARGET_VERSION makes PyTorch's other headers refuse to compile, which rules out
// inline code that no symbol would show. The symbols of the wheel then rule out the rest, and give the floor.

#include <functional>
#include <optional>

#include "packaging/requirement.hpp"
#include "run/steps/step.hpp"

namespace wheelyard::run {

// TORCH_TARGET_VERSION, if the package's build gets it. Throws if the torch that it is built on cannot serve that.
Variables torch_target_macros(const StepArgs& step);

// Runs `build`, which returns the wheel. Explains a failure that comes from the macro, and finds out whether the macro
// has reached a compiler.
fs::path watch_torch_target(const StepArgs& step, StepEnvironment& environment, const std::function<fs::path()>& build);

// What the wheel is to require of torch; nothing if it gets the usual pins. Throws unless it keeps to the stable ABI.
std::optional<packaging::Floor> prove_torch_floor(const StepArgs& step, const fs::path& wheel);

}  // namespace wheelyard::run
