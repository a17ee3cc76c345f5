#include "base/bytes.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace wheelyard {

void check_range(uint64_t offset, uint64_t length, uint64_t size, std::string_view field) {
  if (offset > size || length > size - offset) {
    throw Error(
        fmt::format("{} is out of bounds: {} bytes at offset {:#x}, of {} in all", field, length, offset, size));
  }
}

std::string_view c_string_at(std::string_view bytes, uint64_t offset, std::string_view field) {
  check_range(offset, 1, bytes.size(), field);
  const size_t end = bytes.find('\0', offset);
  if (end == std::string_view::npos) throw Error(fmt::format("{} at offset {:#x} has no end", field, offset));
  return bytes.substr(offset, end - offset);
}

std::string encode_uint(uint64_t value, size_t width, Endian endian) {
  if (width < 8 && (value >> (8 * width)) != 0) {
    throw Error(fmt::format("{:#x} does not fit in a field of {} bytes", value, width));
  }
  std::string bytes(width, '\0');
  for (size_t i = 0; i < width; ++i)
    bytes[endian == Endian::little ? i : width - 1 - i] = static_cast<char>(value >> (8 * i));
  return bytes;
}

uint64_t checked_add(uint64_t a, uint64_t b) {
  if (a + b < a) throw Error(fmt::format("{:#x} + {:#x} overflows", a, b));
  return a + b;
}

uint64_t align_up(uint64_t value, uint64_t alignment) {
  return checked_add(value, (alignment - value % alignment) % alignment);
}

std::string ByteSource::read(uint64_t offset, uint64_t length, std::string_view field) const {
  check_range(offset, length, size(), field);
  std::string bytes(length, '\0');
  read_into(offset, bytes);
  return bytes;
}

void MemorySource::read_into(uint64_t offset, std::span<char> out) const {
  slice(bytes_, offset, out.size(), "read").copy(out.data(), out.size());
}

}  // namespace wheelyard
