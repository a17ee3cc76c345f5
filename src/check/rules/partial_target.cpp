// Libraries such as cuBLAS and FlashAttention have sources for one GPU alone, so a gap in a file is only a risk.

#include "check/rules/rules.hpp"
#include "check/target_gaps.hpp"

namespace wheelyard::check::rules {

void partial_target(const JudgedWheel& wheel, Reporter& report) {
  for (const Finding& finding : target_gaps(wheel, TargetGap::partial)) report.add(finding);
}

}  // namespace wheelyard::check::rules
