#pragma once

// An edit that clears a range, however long, without holding its zeros in memory.

#include <cstdint>

#include "base/patch.hpp"

namespace wheelyard {

// A copy from this offset gives zeros.
inline constexpr uint64_t offset_of_zeros = UINT64_MAX;

inline Edit zero_edit(uint64_t offset, uint64_t length) {
  return {offset, length, "", offset_of_zeros, length};
}

}  // namespace wheelyard
