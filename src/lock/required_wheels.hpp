#pragma once

// Fetches the wheels that an installer would put beside a given wheel for some requirements. It needs no stack.

#include <vector>

#include "base/net/download.hpp"
#include "packaging/index_settings.hpp"
#include "packaging/requirement.hpp"
#include "packaging/tag.hpp"

namespace wheelyard::lock {

struct WheelsRequest {
  std::vector<packaging::Requirement> requirements;
  Strings at_hand;              // projects that are not fetched, nor is what only they require
  packaging::WheelName beside;  // its tags give the Python and the platform
  packaging::IndexSettings indexes;
};

// Those of the requirements come first. No sdist is taken, so no code from an index runs.
std::vector<fs::path> fetch_required_wheels(const WheelsRequest& request, const FetchOptions& options);

}  // namespace wheelyard::lock
