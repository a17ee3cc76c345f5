#include "base/text/toml_limits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace wheelyard {
namespace {

constexpr size_t max_toml_items = 50'000;

// Just past the string that starts at `start`.
size_t end_of_toml_string(std::string_view text, size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const bool has_lines = text.substr(start).starts_with(triple);
  for (size_t at = start + (has_lines ? 3 : 1); at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (!has_lines && (text[at] == quote || text[at] == '\n')) {
      return at + 1;
    } else if (text[at] == quote && text.substr(at).starts_with(triple)) {
      // The string's own last characters may be quotes too.
      return std::min(text.find_first_not_of(quote, at), text.size());
    }
  }
  return text.size();
}

}  // namespace

std::optional<TomlExcess> toml_excess(std::string_view text) {
  size_t at = 0;
  const auto excess = [&](const std::string& what) {
    return TomlExcess{static_cast<uint32_t>(std::ranges::count(text.substr(0, at), '\n') + 1),
                      what + ", which is the limit"};
  };
  if (text.size() > max_toml_size) return excess("the TOML is larger than " + human_size(max_toml_size));
  size_t brackets = 0;
  size_t parts = 1;
  size_t items = 0;
  while (at < text.size()) {
    const char c = text[at];
    if (c == '"' || c == '\'' || c == '#') {
      at = c == '#' ? text.find('\n', at) : end_of_toml_string(text, at);
      continue;
    }
    if (c == '[' || c == '{') ++brackets;
    if ((c == ']' || c == '}') && brackets > 0) --brackets;
    if (c == '.') ++parts;
    if (contains(std::string_view("=,[]{}/\n"), c)) parts = 1;
    if (c == '.' || c == '=' || c == ',' || c == '[') ++items;
    if (brackets > max_toml_depth) return excess(fmt::format("a value is nested more than {} deep", max_toml_depth));
    if (parts > max_toml_depth) return excess(fmt::format("a key has more than {} parts", max_toml_depth));
    if (items > max_toml_items) return excess(fmt::format("the TOML has more than {} keys and values", max_toml_items));
    ++at;
  }
  return std::nullopt;
}

}  // namespace wheelyard
