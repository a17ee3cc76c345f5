#pragma once

#include <string>
#include <vector>

#include "base/text/json_fwd.hpp"

namespace wheelyard::audit {

// What a repair would do about one library from outside the wheel.
struct RepairAction {
  std::string library;
  std::string action;  // bundle, link, reuse, remove, leave or missing
  std::string chain;
  std::string reason;
};

// The last section of `show`, for a wheel of any system.
std::string prospects_text(const std::vector<RepairAction>& prospects);
Json prospects_json(const std::vector<RepairAction>& prospects);

}  // namespace wheelyard::audit
