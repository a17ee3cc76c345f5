#pragma once

// Choosing the policy that a repair follows, and the tags that the result gets.

#include "audit/verdict.hpp"
#include "repair/options.hpp"

namespace wheelyard::repair {

struct RepairPolicy {
  size_t rank = 0;  // the policy that decides what is bundled
  Strings added_tags;
  Strings removed_tags;
  Strings warnings;
};

// Nothing for "auto". Throws a UsageError for a name that is no policy, or that conflicts with the wheel's name.
std::optional<audit::PlatformTag> requested_platform(const std::string& plat, const packaging::WheelName& wheel);

// Throws a UsageError, in auditwheel's words, if the wheel cannot meet the requested policy.
RepairPolicy choose_target(const wheel::Contents& contents, const audit::Survey& survey, const Options& options);

}  // namespace wheelyard::repair
