// manylinux and musllinux tags promise that the binaries run on the baseline x86-64.

#include <fmt/core.h>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void instruction_set(const JudgedWheel& wheel, Reporter& report) {
  if (!wheel.tag_policy || !wheel.tag_policy->from_tag) return;
  for (const Library* library : wheel.binaries) {
    const int level = library->binary->platform.isa_level;
    if (level <= 1) continue;
    report.warning(Kind::tag, library->name,
                   fmt::format("needs the x86_64_v{} instruction set, which the tag does not promise", level),
                   "build it with -march=x86-64, and choose faster code at run time");
  }
}

}  // namespace wheelyard::check::rules
