#include "zip/inflater.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

#ifdef WHEELYARD_ZLIB_NG
#include <zlib-ng.h>
#define WHEELYARD_Z(name) zng_##name
using ZlibStream = zng_stream;
#else
#include <zlib.h>
#define WHEELYARD_Z(name) name
using ZlibStream = z_stream;
#endif

#ifdef WHEELYARD_ISAL
#include <isa-l/igzip_lib.h>
#endif

namespace wheelyard::zip {
namespace {

constexpr size_t max_inflate_step = 1 << 30;  // both libraries count in 32 bits

// What the two engines share: feeding the stream, and starting in the middle of a byte.
class StreamInflater : public Inflater {
 public:
  size_t read(std::span<char> out) final {
    size_t done = 0;
    while (done < out.size() && !stopped_) {
      done += step(reinterpret_cast<uint8_t*>(out.data()) + done, std::min(out.size() - done, max_inflate_step));
    }
    return done;
  }
  void stop_at_block_end() final { stopping_ = true; }
  bool reached_final_block() const final { return final_; }

 protected:
  StreamInflater(const ByteSource& stream, uint64_t bit) : stream_(stream), fed_(bit / 8) {
    if (bit % 8 == 0) return;
    spare_bits_ = static_cast<int>(8 - bit % 8);
    spare_value_ = static_cast<uint8_t>(stream.read(fed_++, 1, "a deflate block")[0]) >> (bit % 8);
  }

  // Inflates up to `capacity` bytes and returns how many came.
  virtual size_t step(uint8_t* out, size_t capacity) = 0;

  std::span<uint8_t> next_input() {
    const size_t count = std::min<uint64_t>(input_.size(), stream_.size() - fed_);
    if (count == 0) throw Error("the compressed data ends before its last block does");
    stream_.read_into(fed_, {reinterpret_cast<char*>(input_.data()), count});
    fed_ += count;
    return {input_.data(), count};
  }

  [[noreturn]] void throw_damaged(uint64_t unread) const {
    throw Error(fmt::format("the compressed data is damaged near its byte {}", fed_ - unread));
  }

  const ByteSource& stream_;
  uint64_t fed_;
  int spare_bits_ = 0;  // of the byte that the first block starts in
  int spare_value_ = 0;
  bool stopping_ = false;
  bool stopped_ = false;
  bool final_ = false;

 private:
  std::array<uint8_t, 64 << 10> input_;
};

class ZlibInflater final : public StreamInflater {
 public:
  ZlibInflater(const ByteSource& stream, const Checkpoint& from) : StreamInflater(stream, from.bit) {
    if (WHEELYARD_Z(inflateInit2)(&z_, -15) != Z_OK) throw std::bad_alloc();
    WHEELYARD_Z(inflatePrime)(&z_, spare_bits_, spare_value_);
    if (!from.window.empty()) {
      WHEELYARD_Z(inflateSetDictionary)(&z_, reinterpret_cast<const uint8_t*>(from.window.data()), from.window.size());
    }
  }
  ~ZlibInflater() override { WHEELYARD_Z(inflateEnd)(&z_); }

  uint64_t end_bit() const override { return (fed_ - z_.avail_in) * 8 - (z_.data_type & unused_bits); }

 private:
  // The fields of data_type after a call with Z_BLOCK.
  static constexpr int unused_bits = 63;
  static constexpr int in_final_block = 64;
  static constexpr int at_block_end = 128;

  size_t step(uint8_t* out, size_t capacity) override {
    z_.next_out = out;
    z_.avail_out = capacity;
    const int status = WHEELYARD_Z(inflate)(&z_, Z_BLOCK);
    if (status != Z_OK && status != Z_BUF_ERROR) throw_damaged(z_.avail_in);
    if ((z_.data_type & at_block_end) != 0) {
      final_ = (z_.data_type & in_final_block) != 0;
      stopped_ = final_ || stopping_;
    } else if (z_.avail_in == 0 && z_.avail_out > 0) {
      const std::span<uint8_t> input = next_input();
      z_.next_in = input.data();
      z_.avail_in = input.size();
    }
    return capacity - z_.avail_out;
  }

  ZlibStream z_{};
};

#ifdef WHEELYARD_ISAL
// ISA-L has no call that reports block boundaries, but its state is public: told that the block it is in is the
// final one, it stops at that block's end.
class IsalInflater final : public StreamInflater {
 public:
  IsalInflater(const ByteSource& stream, const Checkpoint& from) : StreamInflater(stream, from.bit) {
    isal_inflate_init(&state_);
    state_.read_in = spare_value_;
    state_.read_in_length = spare_bits_;
    if (!from.window.empty()) {
      isal_inflate_set_dict(&state_, reinterpret_cast<uint8_t*>(const_cast<char*>(from.window.data())),
                            from.window.size());
    }
  }

  uint64_t end_bit() const override { return (fed_ - state_.avail_in) * 8 - state_.read_in_length; }

 private:
  size_t step(uint8_t* out, size_t capacity) override {
    const bool inside_block = state_.block_state == ISAL_BLOCK_CODED || state_.block_state == ISAL_BLOCK_TYPE0;
    if (stopping_ && inside_block && state_.bfinal == 0) {
      state_.bfinal = 1;
      forced_ = true;
    }
    state_.next_out = out;
    state_.avail_out = capacity;
    if (isal_inflate(&state_) != ISAL_DECOMP_OK) throw_damaged(state_.avail_in);
    stopped_ = state_.block_state == ISAL_BLOCK_FINISH;
    final_ = stopped_ && !forced_;
    if (!stopped_ && state_.avail_in == 0 && state_.avail_out == capacity) {
      const std::span<uint8_t> input = next_input();
      state_.next_in = input.data();
      state_.avail_in = input.size();
    }
    return capacity - state_.avail_out;
  }

  inflate_state state_;
  bool forced_ = false;
};

// ISA-L 2.32 loses track of the bits after a stream's end. It is a shared library, so the loaded version is tested.
bool isal_reports_end_bit() {
  // "ab" in a block of 26 bits, and bytes that are no part of it.
  const MemorySource stream(std::string("\x4b\x4c\x02\xfc\xff\xff", 6));
  const auto inflater = std::make_unique<IsalInflater>(stream, Checkpoint{});
  std::array<char, 8> content{};
  return inflater->read(content) == 2 && inflater->end_bit() == 26;
}
#endif

}  // namespace

std::vector<Engine> engines() {
#ifdef WHEELYARD_ISAL
  static const bool has_isal = isal_reports_end_bit();
  if (has_isal) return {Engine::zlib, Engine::isal};
#endif
  return {Engine::zlib};
}

Engine fastest_engine() {
  return engines().back();
}

std::unique_ptr<Inflater> make_inflater(const ByteSource& stream, const Checkpoint& from,
                                        [[maybe_unused]] Engine engine) {
#ifdef WHEELYARD_ISAL
  if (engine == Engine::isal) return std::make_unique<IsalInflater>(stream, from);
#endif
  return std::make_unique<ZlibInflater>(stream, from);
}

}  // namespace wheelyard::zip
