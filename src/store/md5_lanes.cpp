#include "store/md5_lanes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

namespace wheelyard::store {
namespace {

// The algorithm is that of RFC 1321. A Quad is one of its words in four streams, a size that every processor has.
using Quad = uint32_t __attribute__((vector_size(16)));
using Octet = uint32_t __attribute__((vector_size(32)));
template <class Word>
constexpr size_t md5_width = sizeof(Word) / sizeof(uint32_t);
template <class Word>
using Md5State = std::array<Word, 4>;
template <class Word>
using Md5Block = std::array<Word, 16>;

constexpr size_t md5_block_size = 64;
// No power of two, which would map all lanes to the same lines of the cache.
constexpr size_t lane_buffer_size = 513 * md5_block_size;

struct Md5Lanes {
  std::array<std::array<uint32_t, md5_lane_count>, 4> words;  // of the states
  std::string buffers;
};

const std::array<uint32_t, 64>& md5_constants() {
  static const auto constants = [] {
    std::array<uint32_t, 64> table{};
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] = static_cast<uint32_t>(std::abs(std::sin(static_cast<double>(i + 1))) * 0x1p32);
    }
    return table;
  }();
  return constants;
}

template <size_t Step, class Word>
[[gnu::always_inline]] inline void md5_step(Md5State<Word>& state, const Md5Block<Word>& block, uint32_t constant) {
  constexpr size_t round = Step / 16;
  constexpr size_t word = std::array{Step, 5 * Step + 1, 3 * Step + 5, 7 * Step}[round] % 16;
  constexpr int shift = std::array{7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21}[4 * round + Step % 4];
  Word& a = state[(64 - Step) % 4];
  const Word b = state[(65 - Step) % 4];
  const Word c = state[(66 - Step) % 4];
  const Word d = state[(67 - Step) % 4];
  a += block[word] + constant;
  if constexpr (round == 0) a += d ^ (b & (c ^ d));
  if constexpr (round == 1) a += (c & ~d) + (b & d);
  if constexpr (round == 2) a += b ^ (c ^ d);
  if constexpr (round == 3) a += c ^ (b | ~d);
  a = b + (a << shift | a >> (32 - shift));
}

[[gnu::always_inline]] inline Quad load_quad(const char* bytes) {
  Quad words;
  std::memcpy(&words, bytes, sizeof words);
  if constexpr (std::endian::native == std::endian::big) {
    words = words << 24 | (words & 0xff00) << 8 | (words >> 8 & 0xff00) | words >> 24;
  }
  return words;
}

// Picks from `a` (0 to 3) and `b` (4 to 7), in each Quad of them alike.
template <int... Picks, class Word>
[[gnu::always_inline]] inline void pick_words(const Word& a, const Word& b, Word& out) {
  if constexpr (md5_width<Word> == 4) {
    out = __builtin_shufflevector(a, b, Picks...);
  } else {
    out = __builtin_shufflevector(a, b, (Picks + Picks / 4 * 4)..., (Picks + Picks / 4 * 4 + 4)...);
  }
}

// Words `first` to `first + 3` of the block at `bytes`, and of those of the next lanes.
template <class Word>
[[gnu::always_inline]] inline void load_four_words(const char* bytes, size_t first, Md5Block<Word>& block) {
  std::array<Word, 4> rows;
#pragma GCC unroll 4
  for (size_t lane = 0; lane < rows.size(); ++lane) {
    const char* row = bytes + lane * lane_buffer_size + 4 * first;
    if constexpr (md5_width<Word> == 4) {
      rows[lane] = load_quad(row);
    } else {
      rows[lane] =
          __builtin_shufflevector(load_quad(row), load_quad(row + 4 * lane_buffer_size), 0, 1, 2, 3, 4, 5, 6, 7);
    }
  }
  std::array<Word, 4> pairs;
  pick_words<0, 4, 1, 5>(rows[0], rows[1], pairs[0]);
  pick_words<0, 4, 1, 5>(rows[2], rows[3], pairs[1]);
  pick_words<2, 6, 3, 7>(rows[0], rows[1], pairs[2]);
  pick_words<2, 6, 3, 7>(rows[2], rows[3], pairs[3]);
  pick_words<0, 1, 4, 5>(pairs[0], pairs[1], block[first]);
  pick_words<2, 3, 6, 7>(pairs[0], pairs[1], block[first + 1]);
  pick_words<0, 1, 4, 5>(pairs[2], pairs[3], block[first + 2]);
  pick_words<2, 3, 6, 7>(pairs[2], pairs[3], block[first + 3]);
}

// Takes in the first `length` bytes of the buffers of two Words' worth of lanes, from `first_lane` on.
template <class Word, size_t... Steps>
[[gnu::always_inline]] inline void md5_absorb(Md5Lanes& lanes, size_t first_lane, size_t length,
                                              std::index_sequence<Steps...> /*steps*/) {
  constexpr size_t width = md5_width<Word>;
  const std::array<uint32_t, 64>& constants = md5_constants();
  std::array<Md5State<Word>, 2> states;
  for (size_t i = 0; i < 8; ++i)
    std::memcpy(&states[i / 4][i % 4], &lanes.words[i % 4][first_lane + i / 4 * width], sizeof(Word));
  std::array<Md5Block<Word>, 2> blocks;
  for (size_t at = 0; at < length; at += md5_block_size) {
    for (size_t word = 0; word < 16; word += 4) {
      load_four_words(&lanes.buffers[first_lane * lane_buffer_size + at], word, blocks[0]);
      load_four_words(&lanes.buffers[(first_lane + width) * lane_buffer_size + at], word, blocks[1]);
    }
    auto [low, high] = states;
    ((md5_step<Steps>(low, blocks[0], constants[Steps]), md5_step<Steps>(high, blocks[1], constants[Steps])), ...);
    for (size_t i = 0; i < 4; ++i) {
      states[0][i] += low[i];
      states[1][i] += high[i];
    }
  }
  for (size_t i = 0; i < 8; ++i)
    std::memcpy(&lanes.words[i % 4][first_lane + i / 4 * width], &states[i / 4][i % 4], sizeof(Word));
}

// Not on Windows, where GCC does not align the stack for these registers.
#if defined(__x86_64__) && !defined(_WIN32)
#define WHEELYARD_MD5_AVX2
[[gnu::target("avx2")]] void md5_absorb_with_avx2(Md5Lanes& lanes, size_t length) {
  md5_absorb<Octet>(lanes, 0, length, std::make_index_sequence<64>());
}
#endif

void md5_absorb_all(Md5Lanes& lanes, size_t count, size_t length) {
#ifdef WHEELYARD_MD5_AVX2
  if (count > 8 && __builtin_cpu_supports("avx2")) return md5_absorb_with_avx2(lanes, length);
#endif
  for (size_t lane = 0; lane < count; lane += 8) md5_absorb<Quad>(lanes, lane, length, std::make_index_sequence<64>());
}

std::unique_ptr<ByteSource> md5_padded(const SliceSource& source) {
  std::string padding = "\x80";
  padding.resize(align_up(source.size() + 9, md5_block_size) - source.size() - 8);
  return std::make_unique<PatchedSource>(
      std::make_shared<SliceSource>(source),
      Patch{{.offset = source.size(), .bytes = padding + encode_uint(source.size() * 8, 8)}});
}

}  // namespace

std::vector<std::string> md5_side_by_side(const std::vector<SliceSource>& sources) {
  check_range(0, sources.size(), md5_lane_count, "the streams to hash");
  std::vector<std::unique_ptr<ByteSource>> messages;
  messages.reserve(sources.size());
  for (const auto& source : sources) messages.push_back(md5_padded(source));
  Md5Lanes lanes{.buffers = std::string(align_up(sources.size(), 8) * lane_buffer_size, '\0')};
  for (size_t i = 0; i < 4; ++i) lanes.words[i].fill(std::array{0x67452301U, 0xefcdab89U, 0x98badcfeU, 0x10325476U}[i]);

  // A lane whose message has ended runs on, over stale bytes, but its digest has been taken.
  std::vector<std::string> digests(sources.size());
  for (uint64_t done = 0; std::ranges::any_of(digests, [](const std::string& digest) { return digest.empty(); });) {
    uint64_t length = lane_buffer_size;
    for (const auto& message : messages) {
      if (message->size() > done) length = std::min(length, message->size() - done);
    }
    for (size_t lane = 0; lane < messages.size(); ++lane) {
      if (digests[lane].empty()) messages[lane]->read_into(done, {&lanes.buffers[lane * lane_buffer_size], length});
    }
    md5_absorb_all(lanes, messages.size(), length);
    done += length;
    for (size_t lane = 0; lane < messages.size(); ++lane) {
      if (messages[lane]->size() != done) continue;
      for (const auto& word : lanes.words) digests[lane] += encode_uint(word[lane], 4);
    }
  }
  return digests;
}

}  // namespace wheelyard::store
