#include "audit/tags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "audit/linux/tag_faults.hpp"
#include "audit/macos/minimum_version.hpp"
#include "audit/platform_tags.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {
namespace {

Members module_members(const wheel::Contents& contents) {
  Members members = binary_members(contents);
  std::erase_if(members, [](const wheel::Member* member) { return !is_module(member->name(), *member->binary); });
  return members;
}

// Such as "python312.dll" or "python313t.dll"; empty if the module needs none, or only that of the stable ABI.
std::string versioned_python_dll(const binary::Binary& module) {
  for (const std::string& name : module.needed) {
    if (matches_any({"python[23][0-9].dll", "python3[0-9][0-9].dll", "python3[0-9][0-9]t.dll"}, to_lower(name)))
      return to_lower(name);
  }
  return {};
}

// A wheel may hold a module once for each of several Pythons, so one copy that fits is enough.
void add_python_dll_faults(const wheel::Contents& contents, const std::string& abi, Strings& faults) {
  const std::string own_dll = "python" + replace_all(abi.substr(2), "m", "") + ".dll";
  std::map<std::string, std::map<std::string, std::string>> copies;  // by module, then by the DLL
  for (const wheel::Member* member : module_members(contents)) {
    const Strings parts = split(posix::name_of(member->name()), '.');
    if (parts.size() == 2 || parts[1].starts_with(abi + "-"))
      copies[parts[0]][versioned_python_dll(*member->binary)] = member->name();
  }
  for (const auto& [module, by_dll] : copies) {
    if (by_dll.contains("") || (abi == "abi3" ? by_dll.size() > 1 : by_dll.contains(own_dll))) continue;
    faults.push_back(
        fmt::format("the tag {} is false: {} needs {}", abi, by_dll.begin()->second, by_dll.begin()->first));
  }
}

// No other CPython imports a module whose suffix names one version, so the wheel needs a copy for each of its ABIs.
void add_module_suffix_faults(const Members& members, const packaging::WheelName& name, Strings& faults) {
  const std::string_view marker = wheel::format_of(name) == binary::Format::pe ? ".cp" : ".cpython-";
  std::map<std::string, Strings> abis_by_module;
  for (const wheel::Member* member : members) {
    const std::string& path = member->name();
    if (module_python_major(*member->binary, path) == 0) continue;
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

Strings windows_and_macos_tag_faults(const wheel::Contents& contents) {
  if (wheel::format_of(contents.wheel->name()) == binary::Format::elf) return {};
  Strings faults = missing_arch_faults(contents);
  for (const std::string& abi : contents.wheel->name().abis) {
    if (abi.starts_with("cp") || abi == "abi3") add_python_dll_faults(contents, abi, faults);
  }
  append(faults, macos_version_faults(contents));
  return faults;
}

Strings tag_faults(const wheel::Contents& contents) {
  const Members members = members_with_known_arch(contents);
  const packaging::WheelName& name = contents.wheel->name();
  Strings faults = windows_and_macos_tag_faults(contents);
  append(faults, linux_tag_faults(contents));
  for (const wheel::Member* member : members) {
    if (contains(name.platforms, "any") && is_module(member->name(), *member->binary)) {
      faults.push_back(
          fmt::format("the tag any is false: {} is a module for {}", member->name(), member->binary->platform.arch));
    }
  }
  add_module_suffix_faults(members, name, faults);
  return faults;
}

}  // namespace wheelyard::audit
