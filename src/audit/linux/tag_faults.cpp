#include "audit/linux/tag_faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "audit/linux/libc.hpp"
#include "audit/linux/verdict.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

// A wheel may carry helpers for other machines, such as a debugger's, but Python must be able to load its modules.
void add_arch_and_libc_faults(const Members& members, const std::string& text, const PlatformTag& tag,
                              Strings& faults) {
  const auto fits = [&](const wheel::Member* member) {
    const auto libc = libc_of(*member->binary, posix::name_of(member->name()));
    return member->binary->platform.arch == tag.arch &&
           (!libc || !tag.libc || tag.libc == Libc::android || libc == tag.libc);
  };
  // Each module needs a copy that fits. In a wheel without modules, any binary that fits is enough. Static programs are
  // not judged: they run under any libc, and often on related architectures.
  std::map<std::string, Members> groups;
  for (const wheel::Member* member : members) {
    const std::string name = posix::name_of(member->name());
    if (is_module(name, *member->binary)) groups[name.substr(0, name.find('.'))].push_back(member);
  }
  if (groups.empty()) groups[""] = members;
  for (const auto& [module, copies] : groups) {
    const auto example =
        std::ranges::find_if(copies, [](const wheel::Member* member) { return member->binary->dynamic; });
    if (example == copies.end() || std::ranges::any_of(copies, fits)) continue;
    const auto libc = libc_of(*(*example)->binary, posix::name_of((*example)->name()));
    faults.push_back(fmt::format("the tag {} is false: {} is for {}{}", text, (*example)->name(),
                                 (*example)->binary->platform.arch,
                                 libc ? fmt::format(" with {}", libc_name(*libc)) : ""));
  }
}

void add_symbol_faults(const Members& members, const std::string& text, const PlatformTag& tag, Strings& faults) {
  const auto policy = tag.libc ? policy_for_tag(tag) : std::nullopt;
  if (!policy) return;
  std::set<std::string> shipped;
  std::set<std::string> searched;
  for (const wheel::Member* member : members) {
    for (const std::string& entry : member->binary->search_path()) {
      if (const auto folder = wheel::expand_origin(entry, wheel::installed_path(member->name())))
        searched.insert(*folder);
    }
  }
  // The policy does not limit the versions of a system library that the wheel ships on a search path.
  for (const wheel::Member* member : members) {
    if (searched.contains(posix::folder_of(wheel::installed_path(member->name()))))
      shipped.insert(posix::name_of(member->name()));
  }
  for (const wheel::Member* member : members) {
    const auto libc = libc_of(*member->binary, posix::name_of(member->name()));
    if (member->binary->platform.arch != tag.arch || (libc && libc != tag.libc)) continue;
    std::vector<Blocker> found = too_recent_versions(member->name(), *member->binary, *policy);
    for (Blocker& blocker : forbidden_symbols(member->name(), *member->binary, *policy)) {
      // The forbidden symbols are those that an old library lacks. One with a version has been judged by that version.
      std::erase_if(blocker.symbols, [&](const std::string& name) {
        return std::ranges::find(member->binary->imports, name, &binary::Symbol::name)->version >= 0 &&
               blocker.library != "libz.so.1";
      });
      if (!blocker.symbols.empty()) found.push_back(blocker);
    }
    for (const Blocker& blocker : found) {
      if (policy->allows_library(blocker.library) && !shipped.contains(blocker.library)) {
        faults.push_back(fmt::format("the tag {} is false: {}", text, blocker.describe()));
      }
    }
  }
}

}  // namespace

Members members_with_known_arch(const wheel::Contents& contents) {
  Members members = binary_members(contents);
  std::erase_if(members, [](const wheel::Member* member) { return member->binary->platform.arch.empty(); });
  return members;
}

Strings system_symbol_faults(const wheel::Contents& contents, const std::string& platform) {
  Strings faults;
  if (const auto tag = PlatformTag::parse(platform))
    add_symbol_faults(members_with_known_arch(contents), platform, *tag, faults);
  return faults;
}

Strings linux_tag_faults(const wheel::Contents& contents) {
  const Members members = members_with_known_arch(contents);
  Strings faults;
  std::set<std::string> judged;  // a legacy alias is the same tag again
  for (const std::string& text : contents.wheel->name().platforms) {
    const auto tag = PlatformTag::parse(text);
    if (!tag || !judged.insert(tag->policy + tag->arch).second || policies_for(Libc::glibc, tag->arch).empty())
      continue;
    add_arch_and_libc_faults(members, text, *tag, faults);
    add_symbol_faults(members, text, *tag, faults);
  }
  return faults;
}

}  // namespace wheelyard::audit
