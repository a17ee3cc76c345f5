// Device code that cannot be judged must not pass for proved.

#include "check/rules/rules.hpp"
#include "check/target_gaps.hpp"

namespace wheelyard::check::rules {

void unverified_target(const JudgedWheel& wheel, Reporter& report) {
  for (const Finding& finding : target_gaps(wheel, TargetGap::unverified)) report.add(finding);
}

}  // namespace wheelyard::check::rules
