#pragma once

// Makes a wheel of any system self-contained, gives it the platform tag that it then deserves, and says what was done.

#include "base/text/json_fwd.hpp"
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

// A line for each library that is bundled, linked or left out, and each search-path entry that is removed; with
// `every_edit`, also the changes to each binary.
Strings describe_plan(const Plan& plan, bool every_edit);
// What `repair --json` prints.
Json result_json(const Result& result, const audit::SettingNames& names);

}  // namespace wheelyard::repair
