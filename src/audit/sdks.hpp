#pragma once

// `sdk:NAME` stands for the libraries of a vendor's SDK, wherever patterns name the libraries that users have. The
// lists are in data/sdks.txt.

#include <string>

#include "base/text/text.hpp"

namespace wheelyard::audit {

bool names_sdk(const std::string& pattern);
// The patterns, with each SDK replaced by its own. Throws a UsageError for an SDK that is not known.
Strings with_sdks_expanded(const Strings& patterns);

}  // namespace wheelyard::audit
