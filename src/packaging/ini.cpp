#include "packaging/ini.hpp"

#include <utility>

#include "base/limit.hpp"

namespace wheelyard::packaging {

IniFile parse_ini(std::string_view text, std::string (*spell_key)(std::string_view)) {
  constexpr size_t max_size = 1'000'000;
  // Each section gets a copy of [DEFAULT].
  constexpr size_t max_copied_size = 10'000'000;
  if (text.size() > max_size) throw limit_error("the INI text is larger than " + human_size(max_size));
  IniFile sections;
  IniFile::mapped_type* section = nullptr;
  std::string* value = nullptr;  // of the last key, which a line that is indented further continues
  size_t key_indent = 0;
  size_t blank_lines = 0;  // they belong to the value only if more of it follows
  for (const std::string& line : split(replace_all(replace_all(without_bom(text), "\r\n", "\n"), "\r", "\n"), '\n')) {
    const std::string_view content = trim(line);
    if (content.empty()) ++blank_lines;
    if (content.empty() || content[0] == '#' || content[0] == ';') continue;
    const size_t indent = content.data() - line.data();
    const size_t line_breaks = std::exchange(blank_lines, 0) + 1;
    if (value != nullptr && indent > key_indent) {
      value->append(line_breaks, '\n').append(content);
      continue;
    }
    key_indent = indent;
    value = nullptr;
    const size_t bracket = content.rfind(']');
    const size_t separator = content.find_first_of("=:");
    if (content[0] == '[' && bracket != std::string_view::npos && bracket > 1) {
      section = &sections[std::string(content.substr(1, bracket - 1))];
    } else if (section != nullptr && separator != std::string_view::npos && separator > 0) {
      value = &(*section)[spell_key(trim(content.substr(0, separator)))];
      *value = trim(content.substr(separator + 1));
    }
  }
  if (const auto defaults = sections.extract("DEFAULT")) {
    size_t size = 0;
    for (const auto& option : defaults.mapped()) size += sizeof option + option.first.size() + option.second.size();
    if (size > max_copied_size / (sections.size() + 1)) {
      throw limit_error("the INI text repeats more than " + human_size(max_copied_size) +
                        " of [DEFAULT] in its sections");
    }
    for (auto& [name, options] : sections) options.insert(defaults.mapped().begin(), defaults.mapped().end());
  }
  return sections;
}

void read_ini(std::string_view text, IniFile& sections) {
  const auto with_dashes = [](std::string_view key) { return replace_all(to_lower(key), "_", "-"); };
  for (const auto& [name, options] : parse_ini(text, with_dashes)) {
    for (const auto& [key, value] : options) sections[name][key] = value;
  }
}

}  // namespace wheelyard::packaging
