#include "audit/windows/system_dlls.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "audit/data/windows-dlls.txt.hpp"
#include "audit/platform_tags.hpp"
#include "audit/table.hpp"

namespace wheelyard::audit {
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

}  // namespace wheelyard::audit
