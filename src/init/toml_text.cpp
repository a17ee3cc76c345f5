#include "init/toml_text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace wheelyard::init {
namespace {

bool is_control(char c) {
  return static_cast<unsigned char>(c) < 0x20 || c == 0x7f;
}

std::string basic_string(std::string_view text) {
  std::string written = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') written += '\\';
    written += c == '\n' ? "\\n" : is_control(c) ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return written + "\"";
}

}  // namespace

std::string toml_string(std::string_view text) {
  const bool has_lines = contains(text, '\n');
  const bool needs_escapes = std::ranges::any_of(text, [](char c) { return is_control(c) && c != '\n' && c != '\t'; });
  if (needs_escapes || (!has_lines && text.find_first_of("\"\\") == text.npos)) return basic_string(text);
  if (!has_lines && !contains(text, '\'')) return "'" + std::string(text) + "'";
  if (text.find("'''") != text.npos || text.starts_with('\'') || text.ends_with('\'')) return basic_string(text);
  return (has_lines ? "'''\n" : "'''") + std::string(text) + "'''";
}

std::string toml_list(const Strings& items) {
  constexpr size_t longest_line = 100;
  const Strings written = mapped(items, toml_string);
  if (const std::string line = join(written, ", "); line.size() <= longest_line) return "[" + line + "]";
  Strings lines = {""};
  for (const std::string& item : written) {
    if (!lines.back().empty() && lines.back().size() + item.size() > longest_line) lines.emplace_back();
    lines.back() += " " + item + ",";
  }
  return "[\n " + join(lines, "\n ") + "\n]";
}

std::string toml_string_or_list(const Strings& items) {
  return items.size() == 1 ? toml_string(items.front()) : toml_list(items);
}

std::string toml_key(std::string_view name) {
  const auto is_bare = [](char c) { return is_letter_or_digit(c) || c == '-' || c == '_'; };
  return !name.empty() && std::ranges::all_of(name, is_bare) ? std::string(name) : basic_string(name);
}

std::string one_line(std::string_view text) {
  const bool is_text = is_utf8(text);
  std::string line;
  for (const char c : trim(text)) {
    if (!is_control(c) && c != ' ') {
      line += is_text || static_cast<unsigned char>(c) < 0x80 ? c : '?';
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line;
}

}  // namespace wheelyard::init
