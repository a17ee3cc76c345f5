#include "publish/store/md5_lanes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

namespace wheelyard::publish {
namespace {

// The algorithm is that of RFC 1321. A Quad is one of its words in four streams, a size that every processor has.
using Quad = uint32_t __attribute__((vector_size(16)));
using QuadState = std::array<Quad, 4>;
using QuadBlock = std::array<Quad, 16>;

constexpr size_t md5_block_size = 64;
// No power of two, which would map all lanes to the same lines of the cache.
constexpr size_t lane_buffer_size = 513 * md5_block_size;

const std::array<Quad, 64>& md5_constants() {
  static const auto constants = [] {
    std::array<Quad, 64> table{};
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] += static_cast<uint32_t>(std::abs(std::sin(static_cast<double>(i + 1))) * 0x1p32);
    }
    return table;
  }();
  return constants;
}

template <size_t Step>
[[gnu::always_inline]] inline void md5_step(QuadState& state, const QuadBlock& block, Quad constant) {
  constexpr size_t round = Step / 16;
  constexpr size_t word = std::array{Step, 5 * Step + 1, 3 * Step + 5, 7 * Step}[round] % 16;
  constexpr int shift = std::array{7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21}[4 * round + Step % 4];
  Quad& a = state[(64 - Step) % 4];
  const Quad b = state[(65 - Step) % 4];
  const Quad c = state[(66 - Step) % 4];
  const Quad d = state[(67 - Step) % 4];
  a += block[word] + constant;
  if constexpr (round == 0) a += d ^ (b & (c ^ d));
  if constexpr (round == 1) a += (c & ~d) + (b & d);
  if constexpr (round == 2) a += b ^ (c ^ d);
  if constexpr (round == 3) a += c ^ (b | ~d);
  a = b + (a << shift | a >> (32 - shift));
}

Quad load_quad(const char* bytes) {
  Quad words;
  std::memcpy(&words, bytes, sizeof words);
  if constexpr (std::endian::native == std::endian::big) {
    words = words << 24 | (words & 0xff00) << 8 | (words >> 8 & 0xff00) | words >> 24;
  }
  return words;
}

// From the block at `bytes` and those of the next three lanes.
void load_blocks(const char* bytes, QuadBlock& block) {
  for (size_t word = 0; word < block.size(); word += 4) {
    const auto lane = [&](size_t i) { return load_quad(bytes + i * lane_buffer_size + 4 * word); };
    const std::array<Quad, 4> pairs = {
        __builtin_shufflevector(lane(0), lane(1), 0, 4, 1, 5), __builtin_shufflevector(lane(2), lane(3), 0, 4, 1, 5),
        __builtin_shufflevector(lane(0), lane(1), 2, 6, 3, 7), __builtin_shufflevector(lane(2), lane(3), 2, 6, 3, 7)};
    block[word] = __builtin_shufflevector(pairs[0], pairs[1], 0, 1, 4, 5);
    block[word + 1] = __builtin_shufflevector(pairs[0], pairs[1], 2, 3, 6, 7);
    block[word + 2] = __builtin_shufflevector(pairs[2], pairs[3], 0, 1, 4, 5);
    block[word + 3] = __builtin_shufflevector(pairs[2], pairs[3], 2, 3, 6, 7);
  }
}

// Takes in the first `length` bytes of each lane's buffer.
template <size_t... Steps>
void md5_absorb(std::array<QuadState, 2>& states, const std::string& buffers, size_t length,
                std::index_sequence<Steps...> /*steps*/) {
  const std::array<Quad, 64>& constants = md5_constants();
  std::array<QuadBlock, 2> blocks;
  for (size_t at = 0; at < length; at += md5_block_size) {
    load_blocks(&buffers[at], blocks[0]);
    load_blocks(&buffers[at + 4 * lane_buffer_size], blocks[1]);
    auto [low, high] = states;
    ((md5_step<Steps>(low, blocks[0], constants[Steps]), md5_step<Steps>(high, blocks[1], constants[Steps])), ...);
    for (size_t i = 0; i < 4; ++i) {
      states[0][i] += low[i];
      states[1][i] += high[i];
    }
  }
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
  const QuadState first = {Quad{} + 0x67452301U, Quad{} + 0xefcdab89U, Quad{} + 0x98badcfeU, Quad{} + 0x10325476U};
  std::array<QuadState, 2> states = {first, first};
  std::string buffers(md5_lane_count * lane_buffer_size, '\0');

  // A lane whose message has ended runs on, over stale bytes, but its digest has been taken.
  std::vector<std::string> digests(sources.size());
  for (uint64_t done = 0; std::ranges::any_of(digests, [](const std::string& digest) { return digest.empty(); });) {
    uint64_t length = lane_buffer_size;
    for (const auto& message : messages) {
      if (message->size() > done) length = std::min(length, message->size() - done);
    }
    for (size_t lane = 0; lane < messages.size(); ++lane) {
      if (digests[lane].empty()) messages[lane]->read_into(done, {&buffers[lane * lane_buffer_size], length});
    }
    md5_absorb(states, buffers, length, std::make_index_sequence<64>());
    done += length;
    for (size_t lane = 0; lane < messages.size(); ++lane) {
      if (messages[lane]->size() != done) continue;
      for (const Quad& word : states[lane / 4]) digests[lane] += encode_uint(word[lane % 4], 4);
    }
  }
  return digests;
}

}  // namespace wheelyard::publish
