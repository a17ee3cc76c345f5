#include "zip/records.hpp"

#include <algorithm>
#include <initializer_list>

namespace wheelyard::zip {
namespace {

constexpr uint64_t plain_version = 20;
constexpr uint64_t zip64_version = 45;

struct Field {
  uint64_t value;
  size_t width;
};

std::string pack(std::initializer_list<Field> fields) {
  std::string bytes;
  for (const Field& field : fields) bytes += encode_uint(field.value, field.width);
  return bytes;
}

// With a margin for content that grows when compressed.
bool has_large_sizes(const Entry& entry) {
  return entry.size >= 0xf0000000 || entry.compressed_size >= in_zip64;
}

// The fields that the local and the central header share, from the version needed to the extra field's length.
std::string common_fields(const Entry& entry, const std::string& extra) {
  const bool ascii = std::ranges::all_of(entry.name, [](unsigned char c) { return c < 0x80; });
  const bool large = has_large_sizes(entry);
  return pack({{large || entry.header_offset >= in_zip64 ? zip64_version : plain_version, 2},
               {ascii ? 0U : utf8_flag, 2},
               {static_cast<uint16_t>(entry.method), 2},
               {entry.dos_time, 4},
               {entry.crc, 4},
               {large ? in_zip64 : entry.compressed_size, 4},
               {large ? in_zip64 : entry.size, 4},
               {entry.name.size(), 2},
               {extra.size(), 2}});
}

std::string zip64_extra(const Entry& entry, bool with_offset) {
  std::string values = has_large_sizes(entry) ? pack({{entry.size, 8}, {entry.compressed_size, 8}}) : "";
  if (with_offset) values += encode_uint(entry.header_offset, 8);
  return values.empty() ? "" : pack({{zip64_extra_id, 2}, {values.size(), 2}}) + values;
}

}  // namespace

std::string local_header(const Entry& entry) {
  const std::string extra = zip64_extra(entry, false);
  return encode_uint(local_header_signature, 4) + common_fields(entry, extra) + entry.name + extra;
}

std::string central_header(const Entry& entry) {
  constexpr uint64_t dos_folder = 0x10;
  const std::string extra = zip64_extra(entry, entry.header_offset >= in_zip64);
  const uint64_t mode = entry.mode | (entry.is_folder() ? 0040000U : 0100000U);
  return pack({{central_header_signature, 4}, {zip64_version, 1}, {unix_system, 1}}) + common_fields(entry, extra) +
         pack({{0, 6},  // no comment, first disk, no internal attributes
               {mode << 16 | (entry.is_folder() ? dos_folder : 0), 4},
               {std::min<uint64_t>(entry.header_offset, in_zip64), 4}}) +
         entry.name + extra;
}

std::string end_records(uint64_t count, uint64_t directory_offset, uint64_t directory_size) {
  std::string bytes;
  if (count >= 0xffff || directory_offset >= in_zip64 || directory_size >= in_zip64) {
    bytes = pack({{end64_signature, 4}, {44, 8}, {zip64_version, 2}, {zip64_version, 2}, {0, 8}}) +
            pack({{count, 8}, {count, 8}, {directory_size, 8}, {directory_offset, 8}}) +
            pack({{locator64_signature, 4}, {0, 4}, {directory_offset + directory_size, 8}, {1, 4}});
  }
  const uint64_t short_count = std::min<uint64_t>(count, 0xffff);
  return bytes + pack({{end_signature, 4}, {0, 4}, {short_count, 2}, {short_count, 2}}) +
         pack({{std::min<uint64_t>(directory_size, in_zip64), 4},
               {std::min<uint64_t>(directory_offset, in_zip64), 4},
               {0, 2}});
}

}  // namespace wheelyard::zip
