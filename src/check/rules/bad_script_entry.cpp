// Installers read entry_points.txt to write the wheel's commands, and refuse the wheel if they cannot.

#include <cstdint>
#include <set>
#include <string>

#include "check/rules/rules.hpp"
#include "packaging/entry_points.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::check::rules {
namespace {

// Another wheel may add modules to a namespace package, so only a folder with an __init__.py can tell.
bool is_absent_from_own_package(const std::set<std::string>& installed, const std::string& module) {
  const auto has_prefix = [&](const std::string& prefix) {
    const auto next = installed.lower_bound(prefix);
    return next != installed.end() && next->starts_with(prefix);
  };
  std::string folder(wheel::site_packages);
  bool is_own = false;
  for (const std::string& part : split(module, '.')) {
    folder += "/" + part;
    if (!has_prefix(folder + "/")) return is_own && !has_prefix(folder + ".");
    is_own = installed.contains(folder + "/__init__.py");
  }
  return false;
}

}  // namespace

void bad_script_entry(const JudgedWheel& wheel, Reporter& report) {
  const std::string file = wheel.wheel.dist_info() + "/entry_points.txt";
  const wheel::Member* member = find_by(wheel.contents.members, &wheel::Member::name, file);
  constexpr uint64_t max_size = 1'000'000;
  if (member == nullptr || member->damage || member->entry->size > max_size) return;
  const packaging::EntryPoints entries = packaging::parse_entry_points(*wheel.wheel.read(file));
  for (const std::string& fault : entries.faults)
    report.error(Kind::archive, file, fault,
                 "pip or uv refuses such a wheel; write each script as name = module:function");
  for (const std::string& group : entries.groups) {
    if (!matches_any({"console-script*", "console_script", "gui-script*", "gui_script"}, group)) continue;
    report.warning(Kind::archive, file, "has the group [" + group + "], for which installers write no commands",
                   "name it console_scripts or gui_scripts");
  }
  if (entries.scripts.empty()) return;
  std::set<std::string> installed;
  for (const wheel::Member& each : wheel.contents.members) installed.insert(wheel::installed_path(each.name()));
  for (const packaging::ScriptEntry& script : entries.scripts) {
    if (!is_absent_from_own_package(installed, script.module)) continue;
    report.warning(Kind::archive, file,
                   "makes " + script.name + " run " + script.module + ", which is not in the wheel",
                   "correct the module's name, or pack the module");
  }
}

}  // namespace wheelyard::check::rules
