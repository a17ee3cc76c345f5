#pragma once

// Where a wheel's device code falls short of the GPUs that a check names. Three rules report it, each one kind.

#include <cstdint>
#include <vector>

#include "check/finding.hpp"
#include "check/judged_wheel.hpp"

namespace wheelyard::check {

enum class TargetGap : uint8_t {
  missing,     // no kernel of a file can run on the GPU
  partial,     // some cannot, which is harmless if the program never calls them there
  unverified,  // it cannot be told
};

// Empty for a wheel with no device code. Only a `missing` gap is an error.
std::vector<Finding> target_gaps(const JudgedWheel& wheel, TargetGap kind);

}  // namespace wheelyard::check
