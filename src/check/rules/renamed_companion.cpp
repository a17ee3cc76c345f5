// A library that opens another by name at run time does not find a copy that has a hash in its name.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>

#include "audit/linux/library_names.hpp"
#include "base/text/posix_path.hpp"
#include "binary/elf/elf.hpp"
#include "check/rules/rules.hpp"
#include "wheel/remembered.hpp"

namespace wheelyard::check::rules {

void renamed_companion(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.format != binary::Format::elf) return;
  const auto file_name = [](const Library* library) { return posix::name_of(library->name); };
  const audit::Libraries renamed = filtered(wheel.binaries, [&](const Library* library) {
    return audit::name_without_hash(file_name(library)) != file_name(library);
  });
  std::set<const Library*> needed;
  for (const auto& [graph, need] : wheel.needs) needed.insert(need.library);

  for (const Library* opener : wheel.binaries) {
    if (renamed.empty() || !audit::calls_dlopen(*opener->binary)) continue;
    // Its strings must be inflated again, so they are read only for a likely companion: a library that nothing needs,
    // or one that is named after this one.
    const audit::Libraries likely = filtered(renamed, [&](const Library* library) {
      return library != opener &&
             (!needed.contains(library) ||
              audit::is_named_after(audit::name_without_hash(file_name(library)), file_name(opener)));
    });
    if (likely.empty()) continue;
    const wheel::Member& member = *find_by(wheel.contents.members, &wheel::Member::name, opener->name);
    const Strings names = wheel::remembered(wheel.wheel, *member.entry, "the named libraries",
                                            [&] { return binary::elf::named_libraries(*wheel.contents.open(member)); });
    for (const std::string& name : names) {
      const auto* copy =
          find_first(likely, [&](const Library* library) { return audit::is_renamed_copy(file_name(library), name); });
      const audit::InstalledLibraries& installed = wheel.installed();
      if (copy == nullptr || matches_any(wheel.providers.provided, name) ||
          !(name.ends_with('.') ? installed.with_name_prefix(name) : installed.named(name)).empty()) {
        continue;
      }
      report.warning(
          Kind::library, opener->name,
          fmt::format("may open {} by name at run time, but the wheel has it only as {}", name, (*copy)->name),
          "ship that library under the name that it is opened by");
    }
  }
}

}  // namespace wheelyard::check::rules
