#include "audit/foreign/tags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/foreign/platform.hpp"
#include "audit/survey.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit::foreign {
namespace {

// "python312.dll" or "python313t.dll"; empty if it needs none, or only that of the stable ABI.
std::string versioned_python_dll(const binary::Binary& module) {
  for (const std::string& name : module.needed) {
    if (matches_any({"python[23][0-9].dll", "python3[0-9][0-9].dll", "python3[0-9][0-9]t.dll"}, to_lower(name)))
      return to_lower(name);
  }
  return {};
}

// A wheel may have a module once for each of several Pythons, so one copy that fits is enough.
void add_python_faults(const wheel::Contents& contents, const std::string& abi, Strings& faults) {
  const std::string own_dll = "python" + replace_all(abi.substr(2), "m", "") + ".dll";
  std::map<std::string, std::map<std::string, std::string>> copies;  // by module, then by the DLL
  for (const wheel::Member& member : contents.members) {
    if (!member.binary || !is_module(member.name(), *member.binary)) continue;
    const Strings parts = split(posix::name_of(member.name()), '.');
    if (parts.size() == 2 || parts[1].starts_with(abi + "-"))
      copies[parts[0]][versioned_python_dll(*member.binary)] = member.name();
  }
  for (const auto& [module, by_dll] : copies) {
    if (by_dll.contains("") || (abi == "abi3" ? by_dll.size() > 1 : by_dll.contains(own_dll))) continue;
    faults.push_back(
        fmt::format("the tag {} is false: {} needs {}", abi, by_dll.begin()->second, by_dll.begin()->first));
  }
}

}  // namespace

bool is_module(const std::string& path, const binary::Binary& binary) {
  if (binary.platform.format == binary::Format::pe) return to_lower(path).ends_with(".pyd");
  return path.ends_with(".so") && extension_generation(binary, path) != 0;
}

void MacosNeed::add(const std::string& name, const binary::Binary& binary, const Strings& archs) {
  for (const std::string& arch : archs) {
    const binary::Binary* slice = binary.for_arch(arch);
    if (slice == nullptr || !slice->loadable) continue;
    if (slice->platform.min_macos > std::max(version, first_macos(arch))) *this = {slice->platform.min_macos, name};
  }
}

uint32_t MacosNeed::tag_version() const {
  return version & (version >= 11 << 16 ? 0xffff0000 : 0xffffff00);
}

// A wheel may carry helpers for other machines, such as a debugger's, so one module that fits is enough.
Strings arch_faults(const wheel::Contents& contents) {
  std::vector<const wheel::Member*> modules;
  for (const wheel::Member& member : contents.members) {
    if (member.binary && is_module(member.name(), *member.binary)) modules.push_back(&member);
  }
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

Strings tag_faults(const wheel::Contents& contents) {
  if (wheel::format_of(contents.wheel->name()) == binary::Format::elf) return {};
  Strings faults = arch_faults(contents);
  for (const std::string& abi : contents.wheel->name().abis) {
    if (abi.starts_with("cp") || abi == "abi3") add_python_faults(contents, abi, faults);
  }
  for (const std::string& platform : contents.wheel->name().platforms) {
    const auto tag = MacTag::parse(platform);
    if (!tag) continue;
    MacosNeed need;
    for (const wheel::Member& member : contents.members) {
      if (member.binary) need.add(member.name(), *member.binary, tag->archs());
    }
    if (need.tag_version() <= tag->version) continue;
    faults.push_back(
        fmt::format("the tag {} is false: {} needs macOS {}", platform, need.file, macos_version_text(need.version)));
  }
  return faults;
}

}  // namespace wheelyard::audit::foreign
