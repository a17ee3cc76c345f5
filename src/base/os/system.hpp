#pragma once

// Environment variables, the user's folders, the clock and random names.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace wheelyard {

// An environment variable of this process. An empty one counts as unset.
std::optional<std::string> get_env(const std::string& name);
std::optional<std::string> home_folder();
// The user's folder for the caches of all programs, such as ~/.cache.
std::optional<std::string> caches_folder();

// Seconds since 1970, UTC.
int64_t unix_now();
int64_t unix_now_ms();
double seconds_since(std::chrono::steady_clock::time_point start);

// For names that must not collide and tokens that must not be guessed.
std::string random_hex(size_t digits);

}  // namespace wheelyard
