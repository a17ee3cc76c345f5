#include "zip/incompressible.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

namespace wheelyard::zip {
namespace {

// Huffman codes gain nothing where all byte values are about equally common. Integers keep the answer the same on
// every machine.
bool has_flat_histogram(std::string_view bytes) {
  constexpr size_t stride = 3;  // coprime to the size of most records
  std::array<uint32_t, 256> counts{};
  for (size_t i = 0; i < bytes.size(); i += stride) ++counts[static_cast<uint8_t>(bytes[i])];
  uint64_t samples = 0;
  uint64_t squares = 0;
  for (const uint64_t count : counts) {
    samples += count;
    squares += count * count;
  }
  // Two samples are equal at most 8% more often than in uniform noise, which leaves over 7.9 bits a byte.
  return squares * 256 * 100 <= samples * samples * 108;
}

// Looks at what follows each occurrence of one byte value, so a repeated stretch is sampled at the same places.
bool has_repeats(std::string_view bytes) {
  constexpr char anchor = 0x5a;
  std::vector<uint64_t> samples;
  for (size_t at = bytes.find(anchor); at != std::string_view::npos && at + 8 <= bytes.size();
       at = bytes.find(anchor, at + 8)) {
    std::memcpy(&samples.emplace_back(), bytes.data() + at, 8);
  }
  std::ranges::sort(samples);
  return std::ranges::unique(samples).size() * 100 > samples.size();
}

}  // namespace

bool is_incompressible(std::string_view bytes) {
  return has_flat_histogram(bytes) && !has_repeats(bytes);
}

}  // namespace wheelyard::zip
