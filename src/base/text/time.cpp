#include "base/text/time.hpp"

#include <date/date.h>

#include <algorithm>
#include <chrono>
#include <sstream>

#include "base/text/text.hpp"

namespace wheelyard {

std::optional<int64_t> parse_time(std::string_view text) {
  constexpr size_t seconds_end = 19;
  if (text.size() < seconds_end) return std::nullopt;
  // The fraction is left out, because the library reads only as many digits as the result's type can hold.
  const size_t sign = text.find_first_of("+-", seconds_end);
  const std::string offset = sign == std::string_view::npos ? "+0000" : replace_all(text.substr(sign), ":", "");
  // RFC 3339 also allows a space or a "t" between the date and the time.
  std::istringstream stream(replace_all(to_lower(text.substr(0, seconds_end)), " ", "t") + offset);
  date::sys_seconds time;
  if (!date::from_stream(stream, "%Ft%T%z", time)) return std::nullopt;
  return time.time_since_epoch().count();
}

std::string format_utc(int64_t seconds, const char* format) {
  // A damaged file can hold any number, and the library's arithmetic overflows far outside the years 1 to 9999.
  seconds = std::clamp<int64_t>(seconds, -62'135'596'800, 253'402'300'799);
  return date::format(format, date::sys_seconds(std::chrono::seconds(seconds)));
}

}  // namespace wheelyard
