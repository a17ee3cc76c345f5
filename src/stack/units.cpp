#include "stack/units.hpp"

#include <algorithm>
#include <locale>
#include <map>
#include <sstream>

#include "base/text/text.hpp"

namespace wheelyard::stack {

std::optional<uint64_t> parse_duration(std::string_view text) {
  if (text == "none") return 0;
  if (text.empty()) return std::nullopt;
  uint64_t seconds = 0;
  while (!text.empty()) {
    const size_t unit = text.find_first_of("dhms");
    const auto number = unit == text.npos ? std::nullopt : parse_unsigned(trim(text.substr(0, unit)));
    if (!number || *number > 10'000'000) return std::nullopt;
    seconds += *number * (text[unit] == 'd' ? 86400 : text[unit] == 'h' ? 3600 : text[unit] == 'm' ? 60 : 1);
    text.remove_prefix(unit + 1);
  }
  return seconds;
}

std::optional<uint64_t> parse_size(std::string_view text) {
  static const std::map<std::string, double> units = {{"b", 1},        {"kb", 1e3},     {"mb", 1e6},
                                                      {"gb", 1e9},     {"tb", 1e12},    {"kib", 0x1p10},
                                                      {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  // In libc++ before version 20, std::from_chars reads no double.
  std::istringstream digits{std::string(text.substr(0, end))};
  digits.imbue(std::locale::classic());
  double number = 0;
  const auto unit = units.find(to_lower(trim(text.substr(end))));
  if (!(digits >> number) || !digits.eof() || unit == units.end() || number * unit->second >= 1e18) return std::nullopt;
  return static_cast<uint64_t>(number * unit->second);
}

}  // namespace wheelyard::stack
