#include "zip/archive.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "base/io/file.hpp"
#include "base/patch.hpp"
#include "base/text/posix_path.hpp"
#include "base/text/text.hpp"
#include "zip/deflate.hpp"
#include "zip/directory.hpp"
#include "zip/header_faults.hpp"
#include "zip/records.hpp"

namespace wheelyard::zip {
namespace {

// Members up to this size are inflated in one call, and compressed afresh if patched.
constexpr uint64_t max_whole_size = 512 << 10;
constexpr uint64_t max_read_size = 96 << 20;
// Each checkpoint holds a 32 KiB window, so this bounds an archive's checkpoints to 16 MiB.
constexpr uint64_t max_checkpoints = 512;
constexpr uint64_t min_checkpoint_spacing = 128 << 10;

constexpr uint32_t descriptor_signature = 0x08074b50;

struct LocalHeader {
  Entry entry;                  // only its method, time, CRC and sizes; ZIP64 sizes are not resolved
  bool has_descriptor = false;  // the CRC and sizes follow the data instead
  uint16_t version_needed = 0;
  uint16_t flags = 0;
  uint64_t extra_size = 0;
  uint64_t data_offset = 0;  // in the archive
};

// Throws unless the header exists, has the entry's name and leaves room for the data.
LocalHeader read_local_header(const ByteSource& file, const Entry& entry) {
  // Decoding never shortens a name, so this read includes all of the stored name.
  const uint64_t room = entry.limit - entry.header_offset;
  const std::string bytes =
      file.read(entry.header_offset, std::min(room, local_header_size + entry.name.size()), "its local header");
  ByteCursor fields(bytes, "its local header");
  if (fields.u32() != local_header_signature) {
    throw Error(fmt::format("there is no local header at offset {:#x}", entry.header_offset));
  }
  LocalHeader header;
  header.version_needed = fields.u16();
  header.flags = fields.u16();
  header.has_descriptor = (header.flags & descriptor_flag) != 0;
  header.entry.method = static_cast<Method>(fields.u16());
  header.entry.dos_time = fields.u32();
  header.entry.crc = fields.u32();
  header.entry.compressed_size = fields.u32();
  header.entry.size = fields.u32();
  const uint64_t name_size = fields.u16();
  header.extra_size = fields.u16();
  header.data_offset = entry.header_offset + local_header_size + name_size + header.extra_size;
  if (name_size > fields.remaining() || decode_name(fields.take(name_size)) != entry.name) {
    throw Error("its local header gives it another name than the central directory");
  }
  if (header.data_offset + entry.compressed_size > entry.limit)
    throw Error("it overlaps what follows it in the archive");
  return header;
}

// A data descriptor's signature is optional, and its sizes have four bytes or eight.
bool is_descriptor_of(std::string_view bytes, const Entry& entry) {
  if (bytes.size() % 8 == 0 && bytes.starts_with(encode_uint(descriptor_signature, 4))) bytes.remove_prefix(4);
  if (bytes.size() != 12 && bytes.size() != 20) return false;
  ByteCursor fields(bytes, "its data descriptor");
  const size_t width = (bytes.size() - 4) / 2;
  return fields.u32() == entry.crc && fields.uint(width) == entry.compressed_size && fields.uint(width) == entry.size;
}

void check_framing(const ByteSource& file, const Entry& entry) {
  constexpr uint64_t longest_descriptor = 24;
  LocalHeader local = read_local_header(file, entry);
  if (local.entry.method != entry.method) {
    throw Error("its local header gives it another compression method than the central directory");
  }
  const uint64_t name_start = entry.header_offset + local_header_size;
  const std::string name_and_extra = file.read(name_start, local.data_offset - name_start, "its local header");
  const std::string_view name = std::string_view(name_and_extra).substr(0, name_and_extra.size() - local.extra_size);
  const std::string_view extra = std::string_view(name_and_extra).substr(name.size());
  const std::string fault =
      header_fault({local.version_needed, local.flags, local.entry.compressed_size, local.entry.size, {}, name, extra});
  if (!fault.empty()) throw Error("its local header " + fault);
  if (entry.is_folder() && entry.size > 0) throw Error("it is a folder, but has content");
  const uint64_t data_end = local.data_offset + entry.compressed_size;
  const uint64_t gap = entry.limit - data_end;
  if (gap > (local.has_descriptor ? longest_descriptor : 0)) {
    throw Error(fmt::format("it is followed by {} that no member holds", count_of(gap, "byte")));
  }
  if (local.has_descriptor) {
    if (is_descriptor_of(file.read(data_end, gap, "its data descriptor"), entry)) return;
    throw Error("its data descriptor gives it another CRC or size than the central directory");
  }
  if (local.entry.size == in_zip64 || local.entry.compressed_size == in_zip64) read_zip64_extra(extra, local.entry);
  const auto crc_and_sizes = [](const Entry& of) { return std::tuple(of.crc, of.compressed_size, of.size); };
  if (crc_and_sizes(local.entry) != crc_and_sizes(entry)) {
    throw Error("its local header gives it another CRC or size than the central directory");
  }
}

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
  return std::make_shared<SliceSource>(file_, data_offset(entry), entry.compressed_size, "its data");
}

uint64_t Archive::data_offset(const Entry& entry) const {
  return read_local_header(*file_, entry).data_offset;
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

std::vector<std::string> Archive::framing_faults() const {
  constexpr size_t max_faults = 5;
  Strings faults;
  const auto first = std::ranges::min_element(entries_, {}, &Entry::header_offset);
  if (first != entries_.end() && first->header_offset > 0) {
    faults.push_back(
        fmt::format("the archive starts with {} that no member holds", count_of(first->header_offset, "byte")));
  }
  if (std::string fault = end_record_fault(*file_); !fault.empty()) faults.push_back(std::move(fault));
  for (size_t i = 0; i < entries_.size() && faults.size() < max_faults; ++i) {
    try {
      check_framing(*file_, entries_[i]);
    } catch (const Error& error) {
      faults.push_back(entries_[i].name + ": " + error.what());
    }
  }
  // The two headers of a member mostly have the same fault.
  return faults.empty() ? central_header_faults(*file_, max_faults) : faults;
}

}  // namespace wheelyard::zip
