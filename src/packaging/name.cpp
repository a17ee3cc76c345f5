#include "packaging/name.hpp"

#include <algorithm>

#include "base/text/text.hpp"
#include "packaging/scanner.hpp"

namespace wheelyard::packaging {

bool is_valid_name(std::string_view name) {
  return !name.empty() && is_letter_or_digit(name.front()) && is_letter_or_digit(name.back()) &&
         std::ranges::all_of(name, is_name_character);
}

std::string normalize_name(std::string_view name) {
  std::string normal;
  for (const char c : to_lower(name)) {
    if (!is_name_separator(c)) {
      normal += c;
    } else if (!normal.ends_with('-')) {
      normal += '-';
    }
  }
  return normal;
}

std::string escape_name(std::string_view name) {
  return replace_all(normalize_name(name), "-", "_");
}

}  // namespace wheelyard::packaging
