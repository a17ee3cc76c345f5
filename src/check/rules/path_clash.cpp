// Two members must not be installed at one place. On Windows and macOS, names that differ only in case are one place.

#include <map>
#include <string>

#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::check::rules {
namespace {

void report_clashes(const JudgedWheel& wheel, bool ignores_case, Reporter& report) {
  const auto place_of = [](const wheel::Member& member) { return wheel::installed_path(member.name()); };
  const char* where = ignores_case ? " where the file system ignores case" : "";
  const char* hint = "rename one of them, or leave it out";
  std::map<std::string, const wheel::Member*> places;
  for (const wheel::Member& member : wheel.contents.members) {
    const auto [entry, is_new] =
        places.try_emplace(ignores_case ? to_lower(place_of(member)) : place_of(member), &member);
    const wheel::Member& first = *entry->second;
    if (is_new || first.sha256 == member.sha256 || (ignores_case && place_of(first) == place_of(member))) continue;
    report.warning(Kind::archive, member.name(), "and " + first.name() + " overwrite each other" + where, hint);
  }
  for (const auto& [place, member] : places) {
    const std::string folder = place + "/";
    const auto inner = places.lower_bound(folder);
    if (inner == places.end() || !inner->first.starts_with(folder)) continue;
    if (ignores_case && place_of(*inner->second).starts_with(place_of(*member) + "/")) continue;
    report.add({.is_error = !ignores_case,
                .kind = Kind::archive,
                .file = member->name(),
                .message = "is a file, but is also the folder of " + inner->second->name() + where,
                .hint = hint});
  }
}

}  // namespace

void path_clash(const JudgedWheel& wheel, Reporter& report) {
  report_clashes(wheel, false, report);
  if (wheel.format != binary::Format::elf || is_for_any_system(wheel)) report_clashes(wheel, true, report);
}

}  // namespace wheelyard::check::rules
