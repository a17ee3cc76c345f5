#pragma once

// The entry points for Windows and macOS wheels: the loader for a wheel's system, and the report of `wheelyard show`.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/graph/whole_wheel_loader.hpp"
#include "audit/repair_action.hpp"

namespace wheelyard::audit {

// A WindowsLoader or a MacosLoader.
std::unique_ptr<WholeWheelLoader> whole_wheel_loader(const wheel::Contents& contents, const Packages& providers,
                                                     BuildMachine* machine, SearchOptions options);

struct WholeWheelReport {
  std::string wheel;
  std::string tag_after_repair;
  Strings tag_faults;  // of the tags that it has now
  Strings system_libraries;
  std::vector<RepairAction> actions;
  std::map<std::string, std::string> externals;  // the path by needed name; empty for a missing library
};

WholeWheelReport examine_whole_wheel(const wheel::Contents& contents, const Graph& graph,
                                     std::optional<uint32_t> macos_target);
std::string show_text(const WholeWheelReport& report);
Json show_json(const WholeWheelReport& report);

}  // namespace wheelyard::audit
