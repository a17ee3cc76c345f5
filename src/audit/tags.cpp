#include "audit/tags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/foreign/tags.hpp"
#include "audit/verdict.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

// A wheel may carry helpers for other machines, such as a debugger's, but Python must be able to load its modules.
void check_machine(const std::vector<const wheel::Member*>& members, const std::string& text, const PlatformTag& tag,
                   Strings& faults) {
  const auto fits = [&](const wheel::Member* member) {
    const auto libc = libc_of(*member->binary, posix::name_of(member->name()));
    return member->binary->platform.arch == tag.arch &&
           (!libc || !tag.libc || tag.libc == Libc::android || libc == tag.libc);
  };
  // Each module needs a copy that fits; without modules, any binary will do. Static programs run under any libc, and
  // often on related architectures.
  std::map<std::string, std::vector<const wheel::Member*>> groups;
  for (const wheel::Member* member : members) {
    const std::string name = posix::name_of(member->name());
    if (extension_generation(*member->binary, name) != 0) groups[name.substr(0, name.find('.'))].push_back(member);
  }
  if (groups.empty()) groups[""] = members;
  for (const auto& [module, copies] : groups) {
    const auto witness =
        std::ranges::find_if(copies, [](const wheel::Member* member) { return member->binary->dynamic; });
    if (witness == copies.end() || std::ranges::any_of(copies, fits)) continue;
    const auto libc = libc_of(*(*witness)->binary, posix::name_of((*witness)->name()));
    faults.push_back(fmt::format("the tag {} is false: {} is for {}{}", text, (*witness)->name(),
                                 (*witness)->binary->platform.arch,
                                 libc ? fmt::format(" with {}", libc_name(*libc)) : ""));
  }
}

void check_symbols(const std::vector<const wheel::Member*>& members, const std::string& text, const PlatformTag& tag,
                   Strings& faults) {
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
  // A system library that the wheel brings along answers for its own versions, if the loader can find it.
  for (const wheel::Member* member : members) {
    if (searched.contains(posix::folder_of(wheel::installed_path(member->name()))))
      shipped.insert(posix::name_of(member->name()));
  }
  for (const wheel::Member* member : members) {
    const auto libc = libc_of(*member->binary, posix::name_of(member->name()));
    if (member->binary->platform.arch != tag.arch || (libc && libc != tag.libc)) continue;
    std::vector<Blocker> found = too_recent_versions(member->name(), *member->binary, *policy);
    for (Blocker& blocker : forbidden_symbols(member->name(), *member->binary, *policy)) {
      // The lists name symbols that an old library lacks; one with a version has been judged by that.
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

// A module named for one CPython is invisible to every other, unless the wheel has a copy for that one too.
void check_python(const std::vector<const wheel::Member*>& members, const packaging::WheelName& name, Strings& faults) {
  const std::string_view marker = wheel::format_of(name) == binary::Format::pe ? ".cp" : ".cpython-";
  std::map<std::string, Strings> abis_by_module;
  for (const wheel::Member* member : members) {
    const std::string& path = member->name();
    if (extension_generation(*member->binary, path) == 0) continue;
    const std::string module = path.substr(0, path.find('.', path.rfind('/') + 1));
    const std::string suffix = path.substr(module.size());
    const bool specific = suffix.starts_with(marker);
    abis_by_module[module].push_back(
        specific ? "cp" + suffix.substr(marker.size(), suffix.find_first_of("-.", marker.size()) - marker.size()) : "");
  }
  for (const std::string& abi : name.abis) {
    if (!abi.starts_with("cp") && abi != "abi3") continue;
    for (const auto& [module, abis] : abis_by_module) {
      if (contains(abis, "") || contains(abis, abi) || (abi == "abi3" && abis.size() > 1)) continue;
      faults.push_back(fmt::format("the tag {} is false: the module {} is only for {}", abi, module, join(abis, ", ")));
    }
  }
}

std::vector<const wheel::Member*> members_to_judge(const wheel::Contents& contents) {
  std::vector<const wheel::Member*> members;
  for (const wheel::Member& member : contents.members) {
    if (member.binary && !member.binary->platform.arch.empty()) members.push_back(&member);
  }
  return members;
}

}  // namespace

Strings symbol_faults(const wheel::Contents& contents, const std::string& platform) {
  Strings faults;
  if (const auto tag = PlatformTag::parse(platform)) check_symbols(members_to_judge(contents), platform, *tag, faults);
  return faults;
}

Strings tag_faults(const wheel::Contents& contents) {
  const std::vector<const wheel::Member*> members = members_to_judge(contents);
  const packaging::WheelName& name = contents.wheel->name();
  Strings faults = foreign::tag_faults(contents);
  Strings judged;
  for (const std::string& text : name.platforms) {
    const auto tag = PlatformTag::parse(text);
    if (!tag || contains(judged, tag->policy + tag->arch) || policies_for(Libc::glibc, tag->arch).empty()) continue;
    judged.push_back(tag->policy + tag->arch);
    check_machine(members, text, *tag, faults);
    check_symbols(members, text, *tag, faults);
  }
  for (const wheel::Member* member : members) {
    if (contains(name.platforms, "any") && extension_generation(*member->binary, member->name()) != 0) {
      faults.push_back(
          fmt::format("the tag any is false: {} is a module for {}", member->name(), member->binary->platform.arch));
    }
  }
  check_python(members, name, faults);
  return faults;
}

}  // namespace wheelyard::audit
