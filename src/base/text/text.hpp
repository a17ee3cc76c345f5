#pragma once

// Small functions on strings: splitting, matching, quoting and encoding.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/lists.hpp"

namespace wheelyard {

using Strings = std::vector<std::string>;

// Keeps empty fields; an empty text has none.
Strings split(std::string_view text, char separator);
// Lines without their "\n" or "\r\n".
Strings split_lines(std::string_view text);

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

// Appends `value` unless it is there already.
void add_unique(Strings& list, std::string_view value);

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);  // ASCII only
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Decimal digits only, and no overflow.
std::optional<uint64_t> parse_unsigned(std::string_view text);
bool is_utf8(std::string_view text);
// Without the UTF-8 byte-order mark that editors on Windows put first.
std::string_view without_bom(std::string_view text);

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool is_letter_or_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
// Whether it has only digits and the letters a to f. True for an empty text.
bool is_hex(std::string_view text);
// Whether any of `parts` occurs in the text.
bool mentions_any(std::string_view text, const Strings& parts);

// A case-sensitive shell pattern, as Python's fnmatchcase reads it: `*` also crosses `/`.
bool glob_match(std::string_view pattern, std::string_view text);
bool matches_any(const Strings& patterns, std::string_view text);
// The candidate that `word` is most likely a misspelling of, if any is close enough.
std::optional<std::string> nearest(std::string_view word, const Strings& candidates);

// Quotes `word` for a POSIX shell, if it needs that.
std::string shell_quote(std::string_view word);
// Breaks lines between words, as Python's textwrap does, and ends with a newline. The first line is not indented.
std::string wrapped(std::string_view text, size_t width, size_t indent = 0);
std::string human_size(uint64_t bytes);  // "1.5 MB"
// "1 file", "2 files"; `plural` defaults to the noun with an "s".
std::string count_of(uint64_t count, std::string_view noun, std::string_view plural = {});

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
std::string to_base64url(std::string_view bytes);  // without padding, as in RECORD
// Percent-encodes all but letters, digits, "-._~" and the characters of `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});
std::string html_escape(std::string_view text);

}  // namespace wheelyard
