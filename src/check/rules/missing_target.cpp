// A file with no code for a GPU gives "no kernel image is available" at the first call of any of its kernels.

#include "check/rules/rules.hpp"
#include "check/target_gaps.hpp"

namespace wheelyard::check::rules {

void missing_target(const JudgedWheel& wheel, Reporter& report) {
  for (const Finding& finding : target_gaps(wheel, TargetGap::missing)) report.add(finding);
}

}  // namespace wheelyard::check::rules
