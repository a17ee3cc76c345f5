#pragma once

// Helpers that the parsers in packaging/ share.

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
std::string in_quotes(std::string_view text);

// A position in a line of text, shared by this layer's parsers.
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
  [[noreturn]] void fail(std::string_view expected) const;

 private:
  std::string_view text_;
  std::string_view what_;
  size_t offset_ = 0;
};

}  // namespace wheelyard::packaging
