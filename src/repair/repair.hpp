#pragma once

#include "repair/plan.hpp"

namespace wheelyard::repair {

struct Result {
  fs::path input;
  fs::path output;    // absolute; in a dry run, where it would be
  bool pure = false;  // copied as it was, with an empty plan
  Plan plan;
};

// Makes a wheel self-contained and tags it. It prints nothing but a progress bar: the caller reports
// `plan.warnings`. Throws audit::NotPlatformWheel if the wheel has no binaries. After a failure the output folder is
// as it was.
Result repair_wheel(const fs::path& path, const Options& options);
Result repair_wheel(const wheel::Wheel& wheel, const Options& options);

}  // namespace wheelyard::repair
