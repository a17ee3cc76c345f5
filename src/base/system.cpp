#include "base/system.hpp"

#include <array>
#include <cstdlib>
#include <ctime>

namespace wheelyard {

std::optional<std::string> get_env(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

int64_t unix_now() {
  return std::time(nullptr);
}

std::string format_utc(int64_t seconds, const char* format) {
  const std::time_t time = seconds;
  std::tm fields{};
  gmtime_r(&time, &fields);
  std::array<char, 128> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &fields)};
}

}  // namespace wheelyard
