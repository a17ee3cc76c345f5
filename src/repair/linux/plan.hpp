#pragma once

// Plans the repair of a Linux wheel: the policy that it follows, the tags that it gets and the edits to its binaries.

#include <optional>
#include <string>

#include "audit/linux/survey.hpp"
#include "repair/options.hpp"
#include "repair/plan.hpp"

namespace wheelyard::repair {

// Reads the libraries that it bundles, and writes nothing. `files` are those of the build machine.
Plan plan_linux_wheel(const wheel::Contents& contents, const audit::Survey& survey, const FileSystem& files,
                      const Options& options);

struct RepairPolicy {
  size_t rank = 0;  // the policy that decides what is bundled
  Strings added_tags;
  Strings removed_tags;
  Strings warnings;
};

// Nothing for "auto". It is bad usage to give a name that is no policy, or that conflicts with the wheel's name.
std::optional<audit::PlatformTag> requested_platform(const std::string& plat, const packaging::WheelName& wheel);

// Throws, in auditwheel's words and with its exit code, if the wheel cannot meet the requested policy.
RepairPolicy choose_policy(const wheel::Contents& contents, const audit::Survey& survey, const Options& options);

}  // namespace wheelyard::repair
