// A plain "linux" tag promises no policy, but its binaries must still not need a version that no known system has.
// The other Linux tags are held to their policies by true_tags.

#include <fmt/core.h>

#include "audit/linux/verdict.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void system_symbol_versions(const JudgedWheel& wheel, Reporter& report) {
  if (!wheel.tag_policy || wheel.tag_policy->from_tag) return;
  const audit::Policy& newest = wheel.tag_policy->policy;
  for (const Library* library : wheel.binaries) {
    for (const audit::Blocker& blocker : audit::too_recent_versions(library->name, *library->binary, newest)) {
      if (!newest.allows_library(blocker.library) || !wheel.installed().named(blocker.library).empty()) continue;
      report.error(
          Kind::version, library->name,
          fmt::format("needs {} from {}, which not even {} has", blocker.version, blocker.library, newest.name),
          "build with an older toolchain");
    }
  }
}

}  // namespace wheelyard::check::rules
