#pragma once

// SHA-256's compression function (FIPS 180-4) in x86's SHA instructions, for one stream or for two at once.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace wheelyard::sha256_blocks {

constexpr size_t block_size = 64;
using State = std::array<uint32_t, 8>;

struct Work {
  State& state;
  std::string_view blocks;  // whole ones
};

// Whether this processor can run `absorb`.
bool is_supported();
State first_state();
void absorb(Work work);
void absorb(Work first, Work second);

}  // namespace wheelyard::sha256_blocks
