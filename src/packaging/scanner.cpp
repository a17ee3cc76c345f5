#include "packaging/scanner.hpp"

#include <fmt/core.h>

namespace wheelyard::packaging {

std::string in_quotes(std::string_view text) {
  constexpr size_t longest = 200;
  std::string shown = "'";
  for (const char c : text.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown + (text.size() > longest ? "...'" : "'");
}

void Scanner::fail(std::string_view expected) const {
  throw Error(fmt::format("invalid {} {}: expected {} at column {}", what_, in_quotes(text_), expected, offset_ + 1));
}

}  // namespace wheelyard::packaging
