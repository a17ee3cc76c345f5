#pragma once

// The limits of a TOML text. toml++ recurses once for each part of a key, and searches a list for each table, so every
// text is checked here before it is parsed.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wheelyard {

inline constexpr size_t max_toml_size = 1'000'000;
// Of brackets, and of the parts of one key.
inline constexpr size_t max_toml_depth = 32;

struct TomlExcess {
  uint32_t line = 0;
  std::string message;
};

// The first limit that the text passes, if any. The text need not be valid.
std::optional<TomlExcess> toml_excess(std::string_view text);

}  // namespace wheelyard
