#include "zip/deflate.hpp"

#include <libdeflate.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.hpp"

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

// Deflate packs fields from the lowest bit of each byte up.
class BitString {
 public:
  void put(uint32_t value, int width) {
    for (int i = 0; i < width; ++i, ++bits_) {
      if (bits_ % 8 == 0) bytes_ += '\0';
      bytes_.back() = static_cast<char>(bytes_.back() | (((value >> i) & 1) << (bits_ % 8)));
    }
  }
  // The number of bits that are used in the last byte, or 0 if it is full.
  unsigned bit_offset() const { return bits_ % 8; }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
  unsigned bits_ = 0;
};

// 10 bits that inflate to nothing.
void put_empty_fixed_block(BitString& out) {
  out.put(0b010, 3);
  out.put(0, 7);
}

// 95 bits that inflate to nothing. Fixed blocks alone cannot reach an odd bit offset. All three Huffman codes are
// complete, with two symbols of one bit each, because some inflaters refuse any other kind (RFC 1951, section 3.2.7).
void put_empty_dynamic_block(BitString& out) {
  out.put(0b100, 3);
  out.put(0, 5);   // 257 literal and length codes
  out.put(1, 5);   // 2 distance codes
  out.put(15, 4);  // 19 code-length codes, of which "length 1" (coded 0) and "11 to 138 zeros" (coded 1) are used
  for (const int symbol : {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}) {
    out.put(symbol == 1 || symbol == 18 ? 1 : 0, 3);
  }
  out.put(0, 1);  // literal 0
  for (const int zeros : {138, 117}) {
    out.put(1, 1);
    out.put(zeros - 11, 7);
  }
  out.put(0, 3);  // end of block, and the two distances
  out.put(1, 1);  // the block's only symbol: its end
}

// Empty blocks that end `bit_offset` bits into a byte. Copied blocks must keep their position within a byte, because
// the padding of a stored block depends on it.
std::string padding_before(unsigned bit_offset) {
  BitString out;
  if (bit_offset % 2 == 1) put_empty_dynamic_block(out);
  while (out.bit_offset() != bit_offset) put_empty_fixed_block(out);
  return out.bytes();
}

// The used bits of a part's last byte, then an empty stored block, which pads to a byte boundary.
std::string padding_after(char last_byte, unsigned bit_offset) {
  BitString out;
  out.put(static_cast<uint8_t>(last_byte), static_cast<int>(bit_offset));
  out.put(0, 3);
  return out.bytes() + std::string("\0\0\xff\xff", 4);
}

struct FinalBlock {
  uint64_t first_bit;
  uint64_t end_bit;
};

// libdeflate does not report where its blocks are, so this inflates the part again. That also verifies it.
FinalBlock find_final_block(const ByteSource& stream, std::string_view content) {
  constexpr size_t longest_block = 320'000;  // libdeflate aims for at most 300,000 bytes
  std::array<char, 64 << 10> buffer;
  Checkpoint start;
  // The fast engine gets near the end; only zlib can be trusted to stop at every block.
  for (Engine engine = content.size() > 2 * longest_block ? fastest_engine() : Engine::zlib;;) {
    const auto inflater = make_inflater(stream, start, engine);
    uint64_t offset = start.offset;
    for (size_t count = buffer.size(); count == buffer.size(); offset += count) {
      if (engine == Engine::zlib || offset + longest_block + buffer.size() >= content.size()) {
        inflater->stop_at_block_end();
      }
      count = inflater->read(buffer);
      if (content.substr(offset, count) != std::string_view(buffer.data(), count)) {
        throw Error("newly compressed data does not inflate to its content", "check this machine's libdeflate");
      }
    }
    if (!inflater->reached_final_block()) {
      const size_t window = std::min<uint64_t>(offset, window_size);
      start = {inflater->end_bit(), offset, std::string(content.substr(offset - window, window))};
    } else if (engine == Engine::zlib) {
      return {start.bit, inflater->end_bit()};
    }
    engine = Engine::zlib;
  }
}

// The calling thread's Value, made on first use and destroyed when the thread ends. `thread_local` is not used, because
// MinGW frees its storage before it runs the destructors.
template <class Value>
Value& of_this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, [](void* value) { delete static_cast<Value*>(value); });
    return made;
  }();
  if (::pthread_getspecific(key) == nullptr) ::pthread_setspecific(key, new Value());
  return *static_cast<Value*>(::pthread_getspecific(key));
}

libdeflate_compressor* compressor_for(int level) {
  using Owner = std::unique_ptr<libdeflate_compressor, decltype([](auto* c) { libdeflate_free_compressor(c); })>;
  Owner& compressor = of_this_thread<std::array<Owner, 10>>().at(level);
  if (!compressor) compressor.reset(libdeflate_alloc_compressor(level));
  if (!compressor) throw std::bad_alloc();
  return compressor.get();
}

std::string compress_run(std::string_view content, int level, bool last) {
  libdeflate_compressor* compressor = compressor_for(level);
  std::string part(libdeflate_deflate_compress_bound(compressor, content.size()), '\0');
  part.resize(libdeflate_deflate_compress(compressor, content.data(), content.size(), part.data(), part.size()));
  if (part.empty()) throw Error("libdeflate could not compress");
  if (last) return part;

  // libdeflate always ends the stream, so clear the BFINAL bit of its last block.
  const FinalBlock block = find_final_block(MemorySource(part), content);
  char& header = part[block.first_bit / 8];
  header = static_cast<char>(header & ~(1 << (block.first_bit % 8)));
  if (block.end_bit % 8 != 0) part.replace(part.size() - 1, 1, padding_after(part.back(), block.end_bit % 8));
  return part;
}

}  // namespace

uint32_t update_crc(uint32_t crc, std::string_view bytes) {
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

std::optional<std::string> inflate_whole(std::string_view compressed, size_t size) {
  using Owner = std::unique_ptr<libdeflate_decompressor, decltype([](auto* d) { libdeflate_free_decompressor(d); })>;
  auto& decompressor = of_this_thread<Owner>();
  if (!decompressor) decompressor.reset(libdeflate_alloc_decompressor());
  if (!decompressor) throw std::bad_alloc();
  std::string content(size, '\0');
  size_t used = 0;
  const libdeflate_result result = libdeflate_deflate_decompress_ex(
      decompressor.get(), compressed.data(), compressed.size(), content.data(), size, &used, nullptr);
  if (result != LIBDEFLATE_SUCCESS || used != compressed.size()) return std::nullopt;
  return content;
}

bool is_incompressible(std::string_view bytes) {
  return has_flat_histogram(bytes) && !has_repeats(bytes);
}

std::string deflate_part(std::string_view content, int level, bool last) {
  constexpr size_t chunk_size = 0xffff;  // the most that a stored block holds
  std::string part;
  size_t done = 0;
  for (size_t at = 0; at + chunk_size <= content.size(); at += chunk_size) {
    const std::string_view chunk = content.substr(at, chunk_size);
    if (!is_incompressible(chunk)) continue;
    if (done < at) part += compress_run(content.substr(done, at - done), level, false);
    part.append("\0\xff\xff\0\0", 5).append(chunk);
    done = at + chunk_size;
  }
  if (last || done < content.size()) part += compress_run(content.substr(done), level, last);
  return part;
}

void copy_part(const ByteSource& stream, uint64_t first_bit, std::optional<uint64_t> end_bit, const Consumer& consume) {
  uint64_t offset = first_bit / 8;
  if (const unsigned bit_offset = first_bit % 8; bit_offset != 0) {
    std::string head = padding_before(bit_offset);
    head.back() =
        static_cast<char>(head.back() | (stream.read(offset++, 1, "a deflate block")[0] & (0xff << bit_offset)));
    consume(head);
  }
  const uint64_t end = end_bit ? *end_bit / 8 : stream.size();
  for (std::string piece; offset < end; offset += piece.size()) {
    piece.resize(std::min<uint64_t>(256 << 10, end - offset));
    stream.read_into(offset, piece);
    consume(piece);
  }
  if (end_bit && *end_bit % 8 != 0) consume(padding_after(stream.read(end, 1, "a deflate block")[0], *end_bit % 8));
}

}  // namespace wheelyard::zip
