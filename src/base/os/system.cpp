#include "base/os/system.hpp"

#include <ctime>
#include <random>

#include "base/os/os.hpp"
#include "base/os/platform.hpp"

namespace wheelyard {

std::optional<std::string> get_env(const std::string& name) {
  auto value = os::variable(name);
  return value && value->empty() ? std::nullopt : value;
}

std::optional<std::string> home_folder() {
  return get_env(on_windows ? "USERPROFILE" : "HOME");
}

std::optional<std::string> caches_folder() {
  if (auto folder = get_env(on_windows ? "LOCALAPPDATA" : "XDG_CACHE_HOME")) return folder;
  const auto home = home_folder();
  return home ? std::optional(*home + "/.cache") : std::nullopt;
}

int64_t unix_now() {
  return std::time(nullptr);
}

int64_t unix_now_ms() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::string random_hex(size_t digits) {
  std::random_device random;
  std::string text;
  while (text.size() < digits) text += "0123456789abcdef"[random() % 16];
  return text;
}

}  // namespace wheelyard
