#pragma once

// The error for input that passes one of the limits of docs/limits.md.

#include <string>

#include "base/error.hpp"

namespace wheelyard {

inline constexpr const char* limits_hint = "docs/limits.md lists the limits";

// `excess` says what has too much of what, as in "it has more than 100 keys".
inline Error limit_error(const std::string& excess, const std::string& hint = limits_hint) {
  return Error(excess + ", which is the limit", hint);
}

}  // namespace wheelyard
