#include "audit/tags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "audit/linux/libc.hpp"
#include "audit/linux/verdict.hpp"
#include "audit/macos/minimum_version.hpp"
#include "audit/platform_tags.hpp"
#include "audit/python/false_promises.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

// Leaves out binaries that no wheel tag covers, such as GPU code.
Members members_with_known_arch(const wheel::Contents& contents) {
  return filtered(binary_members(contents), [](const auto* member) { return !member->binary->platform.arch.empty(); });
}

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
    const Members dynamic = filtered(copies, [](const wheel::Member* member) { return member->binary->dynamic; });
    if (dynamic.empty() || std::ranges::any_of(copies, fits)) continue;
    const wheel::Member& example = *dynamic.front();
    const auto libc = libc_of(*example.binary, posix::name_of(example.name()));
    faults.push_back(fmt::format("the tag {} is false: {} is for {}{}", text, example.name(),
                                 example.binary->platform.arch, libc ? fmt::format(" with {}", libc_name(*libc)) : ""));
  }
}

Members module_members(const wheel::Contents& contents) {
  return filtered(binary_members(contents),
                  [](const auto* member) { return is_module(member->name(), *member->binary); });
}

// Python's own installers gave the tag 10_9 long after compilers stopped building for it, so many working wheels need
// a little more than they say. dyld does not refuse them for that.
Strings macos_version_faults(const wheel::Contents& contents, bool slight) {
  constexpr uint32_t high_sierra = 0x000a0d00;
  Strings faults;
  for (const std::string& platform : contents.wheel->name().platforms) {
    const auto tag = MacTag::parse(platform);
    if (!tag) continue;
    const MinimumMacos minimum = minimum_macos_of(contents, *tag);
    if (minimum.tag_version() <= tag->version || (minimum.tag_version() <= high_sierra) != slight) continue;
    faults.push_back(fmt::format("the tag {} is false: {} needs macOS {}", platform, minimum.file,
                                 macos_version_text(minimum.version)));
  }
  return faults;
}

void add_proofs(const std::vector<FalsePromise>& promises, Strings& faults) {
  append(faults, filtered(promises, &FalsePromise::is_proof, &FalsePromise::sentence));
}

void add_python_dll_faults(const Extensions& extensions, Strings& faults) {
  for (const Extension* file : extensions.all()) {
    if (file->is_module()) add_proofs(false_promises_by_dll(extensions, *file, file->finders), faults);
  }
}

}  // namespace

// A wheel may carry helpers for other machines, such as a debugger's, so one module that fits is enough.
Strings missing_arch_faults(const wheel::Contents& contents) {
  const Members modules = module_members(contents);
  Strings faults;
  for (const std::string& platform : contents.wheel->name().platforms) {
    for (const std::string& arch : archs_of(platform)) {
      const auto fits = [&](const wheel::Member* member) { return member->binary->for_arch(arch) != nullptr; };
      if (modules.empty() || std::ranges::any_of(modules, fits)) continue;
      faults.push_back(fmt::format("the tag {} is false: {} has no code for {}", platform, modules[0]->name(), arch));
    }
  }
  return faults;
}

Strings system_symbol_faults(const wheel::Contents& contents, const std::string& platform) {
  const auto tag = PlatformTag::parse(platform);
  const auto policy = tag && tag->libc ? policy_for_tag(*tag) : std::nullopt;
  if (!policy) return {};
  const Members members = members_with_known_arch(contents);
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
  Strings faults;
  for (const wheel::Member* member : members) {
    const auto libc = libc_of(*member->binary, posix::name_of(member->name()));
    if (member->binary->platform.arch != tag->arch || (libc && libc != tag->libc)) continue;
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
        faults.push_back(fmt::format("the tag {} is false: {}", platform, blocker.describe()));
      }
    }
  }
  return faults;
}

Strings slight_tag_faults(const wheel::Contents& contents) {
  return macos_version_faults(contents, true);
}

Strings windows_and_macos_tag_faults(const wheel::Contents& contents) {
  if (wheel::format_of(contents.wheel->name()) == binary::Format::elf) return {};
  Strings faults = platform_tag_faults(contents);
  append(faults, slight_tag_faults(contents));
  add_python_dll_faults(Extensions(contents), faults);
  return faults;
}

Strings platform_tag_faults(const wheel::Contents& contents) {
  Strings faults = missing_arch_faults(contents);
  append(faults, macos_version_faults(contents, false));
  const Members members = members_with_known_arch(contents);
  const packaging::WheelName& name = contents.wheel->name();
  std::set<std::string> judged;  // a legacy alias is the same tag again
  for (const std::string& text : name.platforms) {
    const auto tag = PlatformTag::parse(text);
    if (!tag || !judged.insert(tag->policy + tag->arch).second || policies_for(Libc::glibc, tag->arch).empty())
      continue;
    add_arch_and_libc_faults(members, text, *tag, faults);
    append(faults, system_symbol_faults(contents, text));
  }
  for (const wheel::Member* member : members) {
    if (contains(name.platforms, "any") && is_module(member->name(), *member->binary)) {
      faults.push_back(
          fmt::format("the tag any is false: {} is a module for {}", member->name(), member->binary->platform.arch));
    }
  }
  return faults;
}

Strings tag_faults(const wheel::Contents& contents) {
  Strings faults = platform_tag_faults(contents);
  const Extensions extensions(contents);
  Importers importers(contents);
  add_python_dll_faults(extensions, faults);
  add_proofs(false_promises_by_suffix(extensions, importers), faults);
  return faults;
}

}  // namespace wheelyard::audit
