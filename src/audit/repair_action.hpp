#pragma once

// The last section of `show`, for a wheel of any system: what a repair would do about each library.

#include <string>
#include <vector>

#include "base/text/json_fwd.hpp"

namespace wheelyard::audit {

struct RepairAction {
  std::string library;
  std::string action;  // bundle, link, reuse, remove, leave or missing
  std::string chain;
  std::string reason;
};

std::string repair_actions_text(const std::vector<RepairAction>& actions);
Json repair_actions_json(const std::vector<RepairAction>& actions);

}  // namespace wheelyard::audit
