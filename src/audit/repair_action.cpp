#include "audit/repair_action.hpp"

#include <fmt/core.h>

#include "base/text/json.hpp"

namespace wheelyard::audit {

std::string prospects_text(const std::vector<RepairAction>& prospects) {
  std::string text = prospects.empty() ? "" : "\nWhat a repair would do:\n";
  for (const RepairAction& prospect : prospects) {
    text += fmt::format("  {:<7} {}: {}\n          {}\n", prospect.action, prospect.library, prospect.reason,
                        prospect.chain);
  }
  return text;
}

Json prospects_json(const std::vector<RepairAction>& prospects) {
  Json list = Json::array();
  for (const RepairAction& prospect : prospects) {
    list.push_back({{"library", prospect.library},
                    {"action", prospect.action},
                    {"chain", prospect.chain},
                    {"reason", prospect.reason}});
  }
  return list;
}

}  // namespace wheelyard::audit
