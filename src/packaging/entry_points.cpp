#include "packaging/entry_points.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace wheelyard::packaging {
namespace {

bool is_dotted_name(std::string_view text) {
  const auto fits = [](char c) { return is_letter_or_digit(c) || c == '_' || c == '.' || (c & 0x80) != 0; };
  return !text.empty() && std::ranges::all_of(text, fits);
}

// The value is "module:function", and perhaps "[extras]". pip allows no space around the colon.
void add_script(std::string_view name, std::string_view value, EntryPoints& entries) {
  const std::string_view target = trim(value.ends_with(']') ? value.substr(0, value.find('[')) : value);
  const size_t colon = target.find(':');
  const std::string_view module = target.substr(0, colon);
  if (colon == std::string_view::npos || !is_dotted_name(module) || !is_dotted_name(target.substr(colon + 1))) {
    entries.faults.push_back(fmt::format("gives the script {} as '{}', and not as module:function", name, value));
  } else if (contains(name, '/') || is_reserved_script_name(name)) {
    entries.faults.push_back(fmt::format("has a script named {}, which uv does not allow", name));
  } else {
    entries.scripts.push_back({std::string(name), std::string(module), std::string(target.substr(colon + 1))});
  }
}

}  // namespace

bool is_reserved_script_name(std::string_view name) {
  return matches_any(
      {"python", "pythonw", "python3", "python3.[0-9]", "python3.[0-9][0-9]", "python3.[0-9][0-9]t", "pypy", "pypy3"},
      name);
}

EntryPoints parse_entry_points(std::string_view text) {
  EntryPoints entries;
  if (!is_utf8(text)) return {.faults = {"is not UTF-8"}};
  if (without_bom(text) != text) return {.faults = {"starts with a byte-order mark"}};
  std::set<std::pair<std::string, std::string>> seen;
  size_t number = 0;
  for (const std::string& raw : split_lines(text)) {
    ++number;
    const std::string_view line = trim(raw);
    const size_t equals = line.find('=');
    // pip takes a line that starts with ";" for an entry, and uv for a comment.
    if (line.empty() || line[0] == '#' || (line[0] == ';' && (contains(line, '=') || entries.groups.empty()))) continue;
    if (line[0] == '[' && contains(line, ']')) {
      const std::string& group = entries.groups.emplace_back(line.substr(1, line.rfind(']') - 1));
      if (!seen.emplace(group, "").second) entries.faults.push_back(fmt::format("has the group [{}] twice", group));
    } else if (entries.groups.empty() || equals == std::string_view::npos || equals == 0) {
      entries.faults.push_back(fmt::format("has in line {} neither a [group] nor a 'name = value' of a group", number));
    } else {
      const std::string& group = entries.groups.back();
      const std::string_view name = trim(line.substr(0, equals));
      if (!seen.emplace(group, name).second) {
        entries.faults.push_back(fmt::format("has {} twice in [{}]", name, group));
      } else if (group == "console_scripts" || group == "gui_scripts") {
        add_script(name, trim(line.substr(equals + 1)), entries);
      }
    }
  }
  return entries;
}

}  // namespace wheelyard::packaging
