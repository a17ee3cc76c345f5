#include "audit/repair_action.hpp"

#include <fmt/core.h>

#include "base/lists.hpp"
#include "base/text/json.hpp"

namespace wheelyard::audit {

std::string repair_actions_text(const std::vector<RepairAction>& actions) {
  std::string text = actions.empty() ? "" : "\nWhat a repair would do:\n";
  for (const RepairAction& entry : actions) {
    text += fmt::format("  {:<7} {}: {}\n          {}\n", entry.action, entry.library, entry.reason, entry.chain);
  }
  return text;
}

Json repair_actions_json(const std::vector<RepairAction>& actions) {
  return mapped(actions, [](const RepairAction& entry) -> Json {
    return {{"library", entry.library}, {"action", entry.action}, {"chain", entry.chain}, {"reason", entry.reason}};
  });
}

}  // namespace wheelyard::audit
