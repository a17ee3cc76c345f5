#pragma once

// Times as text. A time is a number of seconds since 1970, in UTC.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wheelyard {

// Reads RFC 3339, as in "2026-12-25T08:00:00.000Z" or "2026-12-25 09:00:00+01:00". Without an offset the time is UTC.
std::optional<int64_t> parse_time(std::string_view text);
// Formats a time with strftime's notation; the default is ISO 8601.
std::string format_utc(int64_t seconds, const char* format = "%Y-%m-%dT%H:%M:%SZ");

}  // namespace wheelyard
