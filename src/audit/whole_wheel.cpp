#include "audit/whole_wheel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "audit/macos/loader.hpp"
#include "audit/macos/minimum_version.hpp"
#include "audit/tags.hpp"
#include "audit/windows/loader.hpp"
#include "base/text/json.hpp"

namespace wheelyard::audit {
namespace {

std::optional<RepairAction> whole_wheel_action(const Graph& graph, const Need& need, bool is_windows) {
  const auto action = [&](const char* verb, std::string reason) {
    return RepairAction{need.name, verb, graph.chain_to(need), std::move(reason)};
  };
  const Library* library = need.library;
  if (need.state == Need::State::system) return std::nullopt;
  if (need.state == Need::State::missing) {
    return action("missing",
                  need.searched.empty() ? "there is nowhere to look" : "it is not in " + join(need.searched, ", "));
  }
  if (library == nullptr) return action(need.is_left_out() ? "leave" : "missing", need.why_left_out());
  if (library->on_build_machine()) return action("bundle", "found at " + library->name);
  if (library->in_provider()) return action("link", library->package->label + " ships it as " + library->name);
  if (need.found_by_loader) return std::nullopt;
  return action("reuse", fmt::format("the wheel ships it as {}, {}", library->name,
                                     is_windows ? "in another folder" : "outside the search path"));
}

}  // namespace

std::unique_ptr<WholeWheelLoader> whole_wheel_loader(const wheel::Contents& contents, const Packages& providers,
                                                     BuildMachine* machine, SearchOptions options) {
  if (wheel::format_of(contents.wheel->name()) == binary::Format::pe)
    return std::make_unique<WindowsLoader>(contents, providers, machine, std::move(options));
  return std::make_unique<MacosLoader>(contents, providers, machine, std::move(options));
}

WholeWheelReport examine_whole_wheel(const wheel::Contents& contents, const Graph& graph,
                                     std::optional<uint32_t> macos_target) {
  const bool is_windows = wheel::format_of(contents.wheel->name()) == binary::Format::pe;
  WholeWheelReport report{contents.wheel->file_name(), join(platforms_after_repair(contents, graph, macos_target), "."),
                          windows_and_macos_tag_faults(contents)};
  std::set<std::string> listed;
  for (const Need& need : graph.needs()) {
    if (need.requester->in_provider()) continue;
    const std::string name = is_windows ? to_lower(need.name) : need.name;
    if (need.state == Need::State::system) add_unique(report.system_libraries, name);
    const auto action = whole_wheel_action(graph, need, is_windows);
    if (!action || !listed.insert(name).second) continue;
    report.actions.push_back(*action);
    if (need.state == Need::State::missing) report.externals[need.name] = "";
    if (need.library != nullptr && need.library->on_build_machine()) report.externals[need.name] = need.library->name;
  }
  for (const Library* root : graph.roots()) {
    if (root->on_build_machine() && graph.parent(*root) == nullptr)
      report.actions.push_back({root->name, "bundle", "--include", "it is asked for"});
  }
  std::ranges::sort(report.system_libraries);
  return report;
}

std::string show_text(const WholeWheelReport& report) {
  std::string text =
      fmt::format("{} would have the platform tag \"{}\" after a repair.\n", report.wheel, report.tag_after_repair);
  for (const std::string& fault : report.tag_faults) text += "  " + fault + "\n";
  if (!report.system_libraries.empty())
    text += "\nIt takes from the system and from Python:\n  " + join(report.system_libraries, "\n  ") + "\n";
  if (report.externals.empty()) text += "\nThe wheel requires no external shared libraries! :)\n";
  return text + repair_actions_text(report.actions);
}

Json show_json(const WholeWheelReport& report) {
  Json externals = Json::object();
  for (const auto& [name, path] : report.externals) externals[name] = text_or_null(path);
  return {{"version", 1},
          {"wheel", report.wheel},
          {"pure", false},
          {"overall_tag", report.tag_after_repair},
          {"tag_faults", report.tag_faults},
          {"external_libs", externals},
          {"system_libs", report.system_libraries},
          {"repair", repair_actions_json(report.actions)}};
}

}  // namespace wheelyard::audit
