#include "zip/archive.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/io/file.hpp"
#include "base/patch.hpp"
#include "base/text/posix_path.hpp"
#include "zip/deflate.hpp"
#include "zip/directory.hpp"
#include "zip/framing.hpp"

namespace wheelyard::zip {
namespace {

// Members up to this size are inflated in one call, and compressed afresh if patched.
constexpr uint64_t max_whole_size = 512 << 10;
constexpr uint64_t max_read_size = 96 << 20;
// Each checkpoint holds a 32 KiB window, so this bounds an archive's checkpoints to 16 MiB.
constexpr uint64_t max_checkpoints = 512;
constexpr uint64_t min_checkpoint_spacing = 128 << 10;

}  // namespace

Archive::Archive(std::shared_ptr<const ByteSource> file) : file_(std::move(file)), entries_(read_directory(*file_)) {
  uint64_t streamed = 0;
  by_name_.reserve(entries_.size());
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (entry.size > max_whole_size) streamed += entry.size;
    if (!entry.is_folder() && !by_name_.emplace(posix::normal(entry.name), i).second) {
      throw Error(fmt::format("member {} is in the archive twice", entry.name));
    }
  }
  spacing_ = std::max(min_checkpoint_spacing, streamed / max_checkpoints);
}

const Entry* Archive::find(const std::string& name) const {
  auto found = by_name_.find(name);
  if (found == by_name_.end()) found = by_name_.find(posix::normal(name));
  return found == by_name_.end() ? nullptr : &entries_[found->second];
}

std::shared_ptr<const ByteSource> Archive::raw(const Entry& entry) const {
  return std::make_shared<SliceSource>(file_, read_local_header(*file_, entry).data_offset, entry.compressed_size,
                                       "its data");
}

Verified Archive::scan_unnamed(const Entry& entry, const Consumer& consume) const {
  uint32_t crc = 0;
  const Consumer check_and_consume = [&](std::string_view piece) {
    crc = update_crc(crc, piece);
    consume(piece);
  };
  Verified member{raw(entry)};
  std::optional<std::string> whole;
  if (entry.method == Method::deflated && entry.size <= max_whole_size && entry.compressed_size <= 2 * max_whole_size) {
    whole = inflate_whole(member.content->read(0, entry.compressed_size, "its data"), entry.size);
  }
  if (whole) {
    check_and_consume(*whole);
    member.content = std::make_shared<MemorySource>(std::move(*whole));
  } else if (entry.method == Method::stored) {
    for_each_piece(*member.content, check_and_consume);
  } else {
    // A small member that failed to inflate also comes here, because this path gives a precise error.
    member.stream = scan_stream(member.content, entry.size, spacing_, check_and_consume);
    member.content = open_stream(member.stream);
  }
  if (crc != entry.crc) throw Error(fmt::format("its CRC is {:08x} but should be {:08x}", crc, entry.crc));
  return member;
}

Verified Archive::scan(const Entry& entry, const Consumer& consume) const {
  return with_context(entry.name, [&] { return scan_unnamed(entry, consume); });
}

std::string Archive::read(const Entry& entry) const {
  if (entry.size > max_read_size) {
    throw Error(
        fmt::format("{}: it is too large: {} bytes, where the limit is {}", entry.name, entry.size, max_read_size));
  }
  std::string content;
  scan(entry, [&](std::string_view piece) { content += piece; });
  return content;
}

}  // namespace wheelyard::zip
