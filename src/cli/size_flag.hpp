#pragma once

// The value of a --max-size flag that limits the size of a wheel.

#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "stack/units.hpp"

namespace wheelyard::cli {

inline uint64_t parse_max_size(const std::string& text) {
  const uint64_t size = stack::parse_size(text).value_or(0);
  if (size == 0) throw UsageError("--max-size: '" + text + "' is not a size", "write it as 400MB or 1GiB");
  return size;
}

}  // namespace wheelyard::cli
