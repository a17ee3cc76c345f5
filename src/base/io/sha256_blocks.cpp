#include "base/io/sha256_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace wheelyard::sha256_blocks {
namespace {

// The standard's constants: the first 32 bits after the point, of a root of each of the first primes.
template <size_t Count>
std::array<uint32_t, Count> roots_of_primes(double (*root)(double)) {
  std::array<uint32_t, Count> words{};
  for (size_t found = 0, number = 2; found < Count; ++number) {
    size_t divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor == number) words[found++] = static_cast<uint64_t>(root(static_cast<double>(number)) * 0x1p32);
  }
  return words;
}

}  // namespace

State first_state() {
  return roots_of_primes<8>([](double number) { return std::sqrt(number); });
}

#ifdef __x86_64__

// NOLINTBEGIN(portability-simd-intrinsics): nothing portable reaches these instructions
namespace {

#define WHEELYARD_SHA_INLINE [[gnu::target("sha,ssse3"), gnu::always_inline]] inline

// The instructions keep the working variables as (A, B, E, F) and (C, D, G, H), highest word first.
struct Registers {
  __m128i abef, cdgh;
  __m128i w0, w1, w2, w3;  // the last 16 words of the schedule, oldest first
};

WHEELYARD_SHA_INLINE __m128i load_words(const void* bytes) {
  return _mm_loadu_si128(static_cast<const __m128i*>(bytes));
}

template <size_t Step>
WHEELYARD_SHA_INLINE void four_rounds(Registers& r, const char* block, const uint32_t* constants) {
  __m128i words;
  if constexpr (Step < 4) {
    const __m128i big_endian = _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
    words = _mm_shuffle_epi8(load_words(block + 16 * Step), big_endian);
  } else {
    words = _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(r.w0, r.w1), _mm_alignr_epi8(r.w3, r.w2, 4)), r.w3);
  }
  const __m128i sums = _mm_add_epi32(words, load_words(constants + 4 * Step));
  const __m128i halfway = _mm_sha256rnds2_epu32(r.cdgh, r.abef, sums);
  r = {_mm_sha256rnds2_epu32(r.abef, halfway, _mm_shuffle_epi32(sums, 0x0e)), halfway, r.w1, r.w2, r.w3, words};
}

WHEELYARD_SHA_INLINE Registers load_state(const State& state) {
  const State packed = {state[5], state[4], state[1], state[0], state[7], state[6], state[3], state[2]};
  const __m128i zero = _mm_setzero_si128();
  return {load_words(packed.data()), load_words(packed.data() + 4), zero, zero, zero, zero};
}

WHEELYARD_SHA_INLINE void store_state(const Registers& r, State& state) {
  State packed;
  _mm_storeu_si128(reinterpret_cast<__m128i*>(packed.data()), r.abef);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(packed.data() + 4), r.cdgh);
  state = {packed[3], packed[2], packed[7], packed[6], packed[1], packed[0], packed[5], packed[4]};
}

WHEELYARD_SHA_INLINE void add_state(Registers& r, const Registers& before) {
  r.abef = _mm_add_epi32(r.abef, before.abef);
  r.cdgh = _mm_add_epi32(r.cdgh, before.cdgh);
}

// Takes in the first `size` bytes of `first`, and with `Both`, of `second`.
template <bool Both, size_t... Steps>
[[gnu::target("sha,ssse3")]] void run_rounds(Work first, Work second, size_t size,
                                             std::index_sequence<Steps...> /*steps*/) {
  static const auto constants = roots_of_primes<64>([](double number) { return std::cbrt(number); });
  Registers a = load_state(first.state);
  Registers b = load_state(second.state);
  for (size_t at = 0; at < size; at += block_size) {
    const Registers old_a = a;
    const Registers old_b = b;
    ((four_rounds<Steps>(a, first.blocks.data() + at, constants.data()),
      Both ? four_rounds<Steps>(b, second.blocks.data() + at, constants.data()) : void()),
     ...);
    add_state(a, old_a);
    add_state(b, old_b);
  }
  store_state(a, first.state);
  if (Both) store_state(b, second.state);
}

#undef WHEELYARD_SHA_INLINE

}  // namespace
// NOLINTEND(portability-simd-intrinsics)

bool is_supported() {
  static const bool has_sha = [] {
    std::array<unsigned, 4> found{};
    return __get_cpuid_count(7, 0, found.data(), &found[1], &found[2], &found[3]) != 0 && (found[1] & bit_SHA) != 0;
  }();
  return has_sha;
}

void absorb(Work work) {
  run_rounds<false>(work, work, work.blocks.size(), std::make_index_sequence<16>());
}

#else

bool is_supported() {
  return false;
}

void absorb(Work /*work*/) {
  std::abort();
}

#endif

void absorb(Work first, Work second) {
  size_t common = 0;
#ifdef __x86_64__
  common = std::min(first.blocks.size(), second.blocks.size());
  run_rounds<true>(first, second, common, std::make_index_sequence<16>());
#endif
  absorb({first.state, first.blocks.substr(common)});
  absorb({second.state, second.blocks.substr(common)});
}

}  // namespace wheelyard::sha256_blocks
