#include "audit/foreign/show.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/foreign/platform.hpp"
#include "audit/foreign/tags.hpp"
#include "audit/survey.hpp"
#include "base/text/json.hpp"

namespace wheelyard::audit::foreign {
namespace {

std::optional<RepairAction> prospect_for(const Node& node, const Need& need, binary::Format format) {
  const auto make = [&](const char* action, std::string reason) {
    return RepairAction{need.name, action, node.chain(need.name), std::move(reason)};
  };
  if (need.state == Need::State::system) return std::nullopt;
  if (need.state == Need::State::missing) {
    return make("missing",
                need.searched.empty() ? "there is nowhere to look" : "it is not in " + join(need.searched, ", "));
  }
  if (need.node == nullptr) return make(need.state == Need::State::python ? "missing" : "leave", why_left_out(need));
  if (need.node->is_bundled()) return make("bundle", "found at " + need.node->name);
  if (!need.node->in_wheel()) {
    return make("link", fmt::format("{} ships it as {}", need.node->package->label, need.node->name));
  }
  if (need.found_by_loader) return std::nullopt;
  return make("reuse", fmt::format("the wheel ships it as {}, {}", need.node->name,
                                   format == binary::Format::pe ? "in another folder" : "outside the search path"));
}

}  // namespace

void require_binaries(const wheel::Contents& contents) {
  if (std::ranges::any_of(contents.members, [](const wheel::Member& member) { return member.binary != nullptr; }))
    return;
  throw no_binaries_error(wheel::format_of(contents.wheel->name()) == binary::Format::pe ? "PE" : "Mach-O");
}

Strings deserved_platforms(const wheel::Contents& contents, const Graph& graph) {
  Strings platforms;
  for (const std::string& platform : contents.wheel->name().platforms) {
    auto tag = MacTag::parse(platform);
    if (!tag) {
      platforms.push_back(platform);
      continue;
    }
    MacosNeed need;
    for (const wheel::Member& member : contents.members) {
      if (member.binary) need.add(member.name(), *member.binary, tag->archs());
    }
    for (const Node& node : graph.nodes) {
      if (node.is_bundled()) need.add(node.name, *node.binary, tag->archs());
    }
    need.version = std::max({tag->version, need.version, first_macos(tag->machine)});
    tag->version = need.tag_version();
    add_unique(platforms, tag->to_string());
  }
  return platforms;
}

Report examine(const wheel::Contents& contents, const Graph& graph) {
  Report report{contents.wheel->file_name(), join(deserved_platforms(contents, graph), "."), tag_faults(contents)};
  Strings seen;
  for (const Node& node : graph.nodes) {
    if (node.package != nullptr) continue;
    for (const Need& need : node.needs) {
      const std::string name = graph.format == binary::Format::pe ? to_lower(need.name) : need.name;
      if (need.state == Need::State::system) add_unique(report.system_libraries, name);
      const auto prospect = prospect_for(node, need, graph.format);
      if (!prospect || contains(seen, name)) continue;
      seen.push_back(name);
      report.prospects.push_back(*prospect);
      if (need.state == Need::State::missing) report.external[need.name];
      if (need.node != nullptr && need.node->is_bundled()) report.external[need.name] = need.node->name;
    }
  }
  for (const Node* root : graph.roots) {
    if (root->is_bundled() && root->parent == nullptr)
      report.prospects.push_back({root->name, "bundle", "--include", "it is asked for"});
  }
  std::ranges::sort(report.system_libraries);
  return report;
}

std::string show_text(const Report& report) {
  std::string text = fmt::format("{} would have the platform tag \"{}\" after a repair.\n", report.wheel, report.tag);
  for (const std::string& fault : report.faults) text += "  " + fault + "\n";
  if (!report.system_libraries.empty())
    text += "\nIt takes from the system and from Python:\n  " + join(report.system_libraries, "\n  ") + "\n";
  if (report.external.empty()) text += "\nThe wheel requires no external shared libraries! :)\n";
  return text + prospects_text(report.prospects);
}

Json show_json(const Report& report) {
  Json external = Json::object();
  for (const auto& [name, path] : report.external) external[name] = text_or_null(path);
  return {{"version", 1},
          {"wheel", report.wheel},
          {"pure", false},
          {"overall_tag", report.tag},
          {"tag_faults", report.faults},
          {"external_libs", external},
          {"system_libs", report.system_libraries},
          {"repair", prospects_json(report.prospects)}};
}

}  // namespace wheelyard::audit::foreign
