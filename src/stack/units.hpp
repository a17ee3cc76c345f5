#pragma once

// Durations and sizes, as the stack file and the command line write them.

#include <cstdint>
#include <optional>
#include <string_view>

namespace wheelyard::stack {

// The seconds in "45s" or "1h30m". "none" is 0.
std::optional<uint64_t> parse_duration(std::string_view text);
// The bytes in "500MB" or "1.5GiB".
std::optional<uint64_t> parse_size(std::string_view text);

}  // namespace wheelyard::stack
