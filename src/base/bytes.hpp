#pragma once

// Checked access to untrusted bytes. Bytes are held in std::string and viewed through std::string_view.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace wheelyard {

enum class Endian { little, big };

// Throws unless [offset, offset + length) lies within `size` bytes; `field` names what was being read.
void check_range(uint64_t offset, uint64_t length, uint64_t size, std::string_view field);

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t length, std::string_view field) {
  if (offset > bytes.size() || length > bytes.size() - offset) check_range(offset, length, bytes.size(), field);
  return bytes.substr(offset, length);
}

// The NUL-terminated string at `offset`.
std::string_view c_string_at(std::string_view bytes, uint64_t offset, std::string_view field);

// The unsigned integer that fills `bytes`, which are at most 8.
inline uint64_t decode_uint(std::string_view bytes, Endian endian = Endian::little) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = (value << 8) | static_cast<uint8_t>(bytes[endian == Endian::big ? i : bytes.size() - 1 - i]);
  }
  return value;
}

// Throws if the value does not fit in `width` bytes.
std::string encode_uint(uint64_t value, size_t width, Endian endian = Endian::little);

// `alignment` must not be zero. Throws on overflow.
uint64_t align_up(uint64_t value, uint64_t alignment);
uint64_t checked_add(uint64_t a, uint64_t b);

// Reads the consecutive fields of a structure, which `what` names in errors.
class ByteCursor {
 public:
  ByteCursor(std::string_view bytes, std::string_view what, Endian endian = Endian::little)
      : bytes_(bytes), what_(what), endian_(endian) {}

  std::string_view take(uint64_t length) {
    const std::string_view taken = slice(bytes_, offset_, length, what_);
    offset_ += length;
    return taken;
  }
  uint64_t uint(size_t width) { return decode_uint(take(width), endian_); }
  uint8_t u8() { return static_cast<uint8_t>(uint(1)); }
  uint16_t u16() { return static_cast<uint16_t>(uint(2)); }
  uint32_t u32() { return static_cast<uint32_t>(uint(4)); }
  uint64_t u64() { return uint(8); }
  uint64_t offset() const { return offset_; }
  uint64_t remaining() const { return bytes_.size() - offset_; }

 private:
  std::string_view bytes_;
  std::string_view what_;
  Endian endian_;
  uint64_t offset_ = 0;
};

// Random access to bytes that need not fit in memory: a file, or a member of an archive. Safe to share among threads.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  virtual uint64_t size() const = 0;
  // Fills `out`, or throws.
  virtual void read_into(uint64_t offset, std::span<char> out) const = 0;

  // Checks the range before it allocates; `field` names what is being read.
  std::string read(uint64_t offset, uint64_t length, std::string_view field) const;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string bytes) : bytes_(std::move(bytes)) {}
  uint64_t size() const override { return bytes_.size(); }
  void read_into(uint64_t offset, std::span<char> out) const override;

 private:
  std::string bytes_;
};

}  // namespace wheelyard
