#pragma once

// A cache for many small reads from a source in which each read is slow, such as a compressed member of a wheel.

#include <map>

#include "base/bytes.hpp"

namespace wheelyard::binary {

// Not safe to share among threads.
class PagedReader {
 public:
  explicit PagedReader(const ByteSource& source);

  uint64_t size() const { return source_.size(); }
  std::string read(uint64_t offset, uint64_t length, std::string_view field);
  uint64_t uint(uint64_t offset, size_t width, std::string_view field);
  // The NUL-terminated string that starts at `offset` and ends before `limit`.
  std::string text(uint64_t offset, uint64_t limit, std::string_view field);
  // Counts the bytes that parsing produces, and throws once they far exceed the file's size. Tables that point at each
  // other could otherwise make a small file yield gigabytes.
  void count_output(uint64_t bytes, std::string_view field);

 private:
  // From `offset` to the end of its page.
  std::string_view page_from(uint64_t offset);

  const ByteSource& source_;
  std::map<uint64_t, std::string> pages_;
  uint64_t output_bytes_left_;
};

}  // namespace wheelyard::binary
