#include "zip/framing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "zip/directory.hpp"

namespace wheelyard::zip {
namespace {

constexpr uint16_t descriptor_flag = 8;
constexpr uint32_t descriptor_signature = 0x08074b50;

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
  const uint64_t data_end = local.data_offset + entry.compressed_size;
  const uint64_t gap = entry.limit - data_end;
  if (gap > (local.has_descriptor ? longest_descriptor : 0)) {
    throw Error(fmt::format("it is followed by {} that no member holds", count_of(gap, "byte")));
  }
  if (local.has_descriptor) {
    if (is_descriptor_of(file.read(data_end, gap, "its data descriptor"), entry)) return;
    throw Error("its data descriptor gives it another CRC or size than the central directory");
  }
  if (local.entry.size == in_zip64 || local.entry.compressed_size == in_zip64) {
    read_zip64_extra(file.read(local.data_offset - local.extra_size, local.extra_size, "its extra field"), local.entry);
  }
  const auto crc_and_sizes = [](const Entry& of) { return std::tuple(of.crc, of.compressed_size, of.size); };
  if (crc_and_sizes(local.entry) != crc_and_sizes(entry)) {
    throw Error("its local header gives it another CRC or size than the central directory");
  }
}

}  // namespace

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
  fields.u16();  // the version needed
  header.has_descriptor = (fields.u16() & descriptor_flag) != 0;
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

std::vector<std::string> Archive::framing_faults() const {
  constexpr size_t max_faults = 5;
  Strings faults;
  const auto first = std::ranges::min_element(entries_, {}, &Entry::header_offset);
  if (first != entries_.end() && first->header_offset > 0) {
    faults.push_back(
        fmt::format("the archive starts with {} that no member holds", count_of(first->header_offset, "byte")));
  }
  if (has_trailing_bytes(*file_)) faults.emplace_back("the archive has bytes after its end record");
  for (size_t i = 0; i < entries_.size() && faults.size() < max_faults; ++i) {
    try {
      check_framing(*file_, entries_[i]);
    } catch (const Error& error) {
      faults.push_back(entries_[i].name + ": " + error.what());
    }
  }
  return faults;
}

}  // namespace wheelyard::zip
