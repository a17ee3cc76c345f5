#pragma once

// Helpers that the parsers in packaging/ share.

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::packaging {

inline bool is_name_separator(char c) {
  return c == '-' || c == '_' || c == '.';
}
inline bool is_name_character(char c) {
  return is_letter_or_digit(c) || is_name_separator(c);
}

// Untrusted text in quotes, cut short and without control characters, for an error message.
inline std::string in_quotes(std::string_view text) {
  constexpr size_t longest = 200;
  std::string shown = "'";
  for (const char c : text.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown + (text.size() > longest ? "...'" : "'");
}

// A position in a line of text.
class Scanner {
 public:
  // `what` names the grammar in errors, as in "requirement".
  Scanner(std::string_view text, std::string_view what) : text_(text), what_(what) {}

  bool at_end() const { return offset_ == text_.size(); }
  std::string_view rest() const { return text_.substr(offset_); }
  bool accept(std::string_view prefix) {
    if (!rest().starts_with(prefix)) return false;
    offset_ += prefix.size();
    return true;
  }
  template <class Predicate>
  std::string_view take_while(Predicate&& belongs) {
    const size_t start = offset_;
    while (!at_end() && belongs(text_[offset_])) ++offset_;
    return text_.substr(start, offset_ - start);
  }
  void skip_space() {
    take_while([](char c) { return c == ' ' || c == '\t'; });
  }
  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(fmt::format("invalid {} {}: expected {} at column {}", what_, in_quotes(text_), expected, offset_ + 1));
  }

 private:
  std::string_view text_;
  std::string_view what_;
  size_t offset_ = 0;
};

}  // namespace wheelyard::packaging
