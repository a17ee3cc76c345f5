#pragma once

#include <map>

#include "base/bytes.hpp"

namespace wheelyard::binary {

// Many small reads from a source in which each read is costly, such as a compressed member. Not for use from several
// threads.
class PagedReader {
 public:
  explicit PagedReader(const ByteSource& source);

  uint64_t size() const { return source_.size(); }
  std::string read(uint64_t offset, uint64_t length, std::string_view field);
  uint64_t uint(uint64_t offset, size_t width, std::string_view field);
  // The NUL-terminated string that starts at `offset` and ends before `limit`.
  std::string text(uint64_t offset, uint64_t limit, std::string_view field);
  // Counts bytes that were made from the file, and throws once they are far more than it holds. Tables that point at
  // each other could otherwise make a small file yield gigabytes.
  void spend(uint64_t bytes, std::string_view field);

 private:
  // From `offset` to the end of its page.
  std::string_view page_from(uint64_t offset);

  const ByteSource& source_;
  std::map<uint64_t, std::string> pages_;
  uint64_t allowance_;
};

}  // namespace wheelyard::binary
