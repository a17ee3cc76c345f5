#include "binary/paged_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace wheelyard::binary {

PagedReader::PagedReader(const ByteSource& source)
    : source_(source), output_bytes_left_(8 * source.size() + (1 << 20)) {}

std::string_view PagedReader::page_from(uint64_t offset) {
  constexpr uint64_t cached_page_size = 64 << 10;
  constexpr size_t max_pages = 128;
  const uint64_t start = offset - offset % cached_page_size;
  auto page = pages_.find(start);
  if (page == pages_.end()) {
    if (pages_.size() == max_pages) pages_.clear();
    page = pages_.emplace(start, source_.read(start, std::min(cached_page_size, size() - start), "a page")).first;
  }
  return std::string_view(page->second).substr(offset - start);
}

std::string PagedReader::read(uint64_t offset, uint64_t length, std::string_view field) {
  check_range(offset, length, size(), field);
  count_output(length, field);
  std::string bytes;
  while (bytes.size() < length) bytes += page_from(offset + bytes.size()).substr(0, length - bytes.size());
  return bytes;
}

uint64_t PagedReader::uint(uint64_t offset, size_t width, std::string_view field) {
  return decode_uint(read(offset, width, field));
}

std::string PagedReader::text(uint64_t offset, uint64_t limit, std::string_view field) {
  limit = std::min(limit, size());
  std::string bytes;
  for (uint64_t at = offset; at < limit; at = offset + bytes.size()) {
    const std::string_view piece = page_from(at).substr(0, limit - at);
    const size_t end = piece.find('\0');
    bytes += piece.substr(0, end);
    if (end == std::string_view::npos) continue;
    count_output(bytes.size() + 1, field);
    return bytes;
  }
  throw Error(fmt::format("{} at offset {:#x} has no end", field, offset));
}

void PagedReader::count_output(uint64_t bytes, std::string_view field) {
  if (bytes > output_bytes_left_) throw Error(fmt::format("{} describes far more than the file can hold", field));
  output_bytes_left_ -= bytes;
}

}  // namespace wheelyard::binary
