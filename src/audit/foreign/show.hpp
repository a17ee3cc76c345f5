#pragma once

// The report of `wheelyard show` for a Windows or macOS wheel.

#include "audit/foreign/graph.hpp"
#include "audit/repair_action.hpp"

namespace wheelyard::audit::foreign {

struct Report {
  std::string wheel;
  std::string tag;  // that it would have after a repair
  Strings faults;   // of the tags that it has
  Strings system_libraries;
  std::vector<RepairAction> prospects;
  std::map<std::string, std::string> external;  // needed name to path, which is empty if it is missing
};

// Throws NotPlatformWheel if the wheel has no binary for its system.
void require_binaries(const wheel::Contents& contents);
// The wheel's platform tags, each raised to the macOS that the wheel's binaries and the bundled ones need.
Strings deserved_platforms(const wheel::Contents& contents, const Graph& graph);

Report examine(const wheel::Contents& contents, const Graph& graph);
std::string show_text(const Report& report);
Json show_json(const Report& report);

}  // namespace wheelyard::audit::foreign
