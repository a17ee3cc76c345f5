#pragma once

// The version that a stack gives a wheel: from its `version` keys, the channel, the date and the commit.

#include <optional>
#include <string>
#include <string_view>

#include "stack/settings.hpp"

namespace wheelyard::stack {

struct VersionInputs {
  std::string source_version;  // from `version-file`, or else from the source or its wheel; unused if `version` is set
  std::string channel;
  std::string date;    // YYYYMMDD, the lock's
  std::string commit;  // needed for `commit-label`
  // False for a pure wheel whose metadata is the same in every variant: it gets no `local-version`.
  bool differs_by_variant = true;
};

// The version in a `version-file`: all of its text, or what a line of it assigns to `__version__` or `version`.
std::optional<std::string> version_in_file(std::string_view text);

// Whether the rules can give a version other than the source's.
bool changes_version(const Versioning& rules, std::string_view channel);

// The version that the wheel must have, normalised. Applying the rules to their own result changes nothing, so
// `source_version` may come from a build that has already used version_variables.
std::string stack_version(const Versioning& rules, const VersionInputs& inputs);

// The variables that tell a build its version: BUILD_VERSION, PYTORCH_BUILD_VERSION and PYTORCH_BUILD_NUMBER.
StringMap version_variables(std::string_view version);

// The version that `dependant` pins with "==" for a needed package's wheel; empty for no pin.
std::string pinned_version(const Settings& dependant, const Settings& needed, std::string_view needed_version);

}  // namespace wheelyard::stack
