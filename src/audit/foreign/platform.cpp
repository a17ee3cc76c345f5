#include "audit/foreign/platform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "audit/data/windows-dlls.txt.hpp"
#include "audit/table.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit::foreign {
namespace {

struct WindowsLists {
  Strings always;
  Strings drivers;
  std::vector<std::pair<std::string, Strings>> by_python;
  std::unordered_map<std::string, std::string> archs_by_name;
};

WindowsLists read_windows_lists() {
  WindowsLists lists;
  for (const Strings& row : table_rows(data::windows_dlls_txt)) {
    if (row[0] == "always") lists.always.insert(lists.always.end(), row.begin() + 1, row.end());
    if (row[0] == "driver") lists.drivers.insert(lists.drivers.end(), row.begin() + 1, row.end());
    if (row[0] == "python") lists.by_python.emplace_back(row[1], Strings(row.begin() + 2, row.end()));
    for (size_t i = 2; row[0] == "system" && i < row.size(); ++i) {
      lists.archs_by_name[dll_file_name(row[i])] = row[1];
    }
  }
  return lists;
}

const WindowsLists& windows_lists() {
  static const WindowsLists lists = read_windows_lists();
  return lists;
}

}  // namespace

std::optional<uint32_t> parse_macos_version(std::string_view text) {
  const Strings parts = split(text, '.');
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  uint32_t version = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto number = parse_unsigned(parts[i]);
    if (!number || *number > 255) return std::nullopt;
    version |= *number << (16 - 8 * i);
  }
  return version;
}

std::string macos_version_text(uint32_t version) {
  const std::string text = fmt::format("{}.{}", version >> 16, (version >> 8) & 0xff);
  return (version & 0xff) == 0 ? text : fmt::format("{}.{}", text, version & 0xff);
}

uint32_t first_macos(std::string_view arch) {
  return arch == "arm64" ? 11 << 16 : 0;
}

std::optional<MacTag> MacTag::parse(std::string_view text) {
  const Strings parts = split(text, '_');
  if (parts.size() < 4 || parts[0] != "macosx") return std::nullopt;
  const auto version = parse_macos_version(parts[1] + "." + parts[2]);
  if (!version) return std::nullopt;
  return MacTag{*version, join(Strings(parts.begin() + 3, parts.end()), "_")};
}

Strings MacTag::archs() const {
  if (machine == "universal2") return {"x86_64", "arm64"};
  // These old sets also hold architectures on which no current Python runs.
  if (machine == "intel" || machine == "universal" || machine == "fat64" || machine == "fat3") return {"x86_64"};
  return {machine};
}

std::string MacTag::to_string() const {
  return fmt::format("macosx_{}_{}_{}", version >> 16, (version >> 8) & 0xff, machine);
}

Strings archs_of(const std::string& platform) {
  if (const auto tag = MacTag::parse(platform)) return tag->archs();
  if (platform == "win32") return {"x86"};
  return platform.starts_with("win_") ? Strings{platform.substr(4)} : Strings{};
}

Strings archs_of(const packaging::WheelName& name) {
  Strings archs;
  for (const std::string& platform : name.platforms) {
    for (const std::string& arch : archs_of(platform)) add_unique(archs, arch);
  }
  return archs;
}

std::string dll_file_name(const std::string& needed) {
  return contains(needed, '.') ? needed : needed + ".dll";
}

bool windows_supplies(const std::string& name, const packaging::WheelName& wheel) {
  const WindowsLists& lists = windows_lists();
  if (matches_any(lists.always, name)) return true;
  const auto system = lists.archs_by_name.find(name);
  return std::ranges::all_of(wheel.tags(), [&](const packaging::Tag& tag) {
    const std::string arch = join(archs_of(tag.platform), "");
    if (system != lists.archs_by_name.end() && contains(split(system->second, ','), arch)) return true;
    // A wheel for any Python 3 is taken to be for those that are still maintained.
    const std::string oldest = tag.python.starts_with("cp") ? tag.python : "cp310";
    const std::string abi = tag.abi == "none" || tag.abi.starts_with("abi3") ? oldest : tag.abi;
    return std::ranges::any_of(lists.by_python, [&](const auto& row) {
      return contains(row.second, name) && glob_match(row.first, abi + "-" + arch);
    });
  });
}

bool is_windows_driver(const std::string& name) {
  return matches_any(windows_lists().drivers, name);
}

bool is_macos_path(std::string_view path) {
  const std::string folder = posix::normal(path) + "/";
  return folder.starts_with("/usr/lib/") || folder.starts_with("/System/");
}

bool is_python_dylib(const std::string& needed) {
  return matches_any({"libpython[23].*dylib", "Python", "Python3", "PythonT"}, posix::name_of(needed));
}

bool macos_supplies(std::string_view name) {
  return name == "libc++.1.dylib" || name == "libc++abi.dylib" || name == "libSystem.B.dylib" ||
         name == "libobjc.A.dylib";
}

}  // namespace wheelyard::audit::foreign
