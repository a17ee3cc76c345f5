#pragma once

// Makes a wheel of any system self-contained, and gives it the platform tag that it then deserves.

#include "repair/plan.hpp"

namespace wheelyard::repair {

struct Result {
  fs::path input;
  fs::path output;    // absolute; in a dry run, where it would be
  bool pure = false;  // copied as it was, with an empty plan
  Plan plan;
};

// It prints nothing but a progress bar: the caller reports `plan.warnings`. Throws audit::NotPlatformWheel if the wheel
// has no binaries. After a failure the output folder is as it was.
Result repair_wheel(const wheel::Wheel& wheel, const Options& options);

}  // namespace wheelyard::repair
