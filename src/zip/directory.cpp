#include "zip/directory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "zip/header_faults.hpp"
#include "zip/records.hpp"

namespace wheelyard::zip {
namespace {

constexpr uint64_t max_members = 500'000;
constexpr uint64_t max_name_size = 4096;
constexpr int max_name_depth = 128;
constexpr uint64_t max_directory_size = 128 << 20;
constexpr uint64_t max_total_size = uint64_t{256} << 30;
// Content beyond `always_allowed_size` may be at most `max_expansion` times the archive.
constexpr uint64_t always_allowed_size = uint64_t{8} << 30;
constexpr uint64_t max_expansion = 100;
constexpr uint64_t max_deflate_ratio = 1032;  // 258 bytes from two bits
constexpr uint64_t locator_size = 20;
constexpr uint64_t end_size = 22;

struct DirectoryLocation {
  uint64_t count;
  uint64_t size;
  uint64_t offset;
};

DirectoryLocation read_end64(const ByteSource& file, uint64_t offset) {
  const std::string bytes = file.read(offset, 56, "the ZIP64 end record");
  ByteCursor record(bytes, "the ZIP64 end record");
  if (record.u32() != end64_signature) throw Error(fmt::format("there is no ZIP64 end record at offset {:#x}", offset));
  record.take(28);
  return {record.u64(), record.u64(), record.u64()};
}

// Enough for the end record with the longest comment, and the locator before it.
std::string read_tail(const ByteSource& file) {
  const uint64_t size = std::min(file.size(), locator_size + end_size + 0xffff);
  return file.read(file.size() - size, size, "the end of the archive");
}

size_t find_end_record(const std::string& tail) {
  const size_t at =
      tail.size() < end_size ? std::string::npos : tail.rfind(encode_uint(end_signature, 4), tail.size() - end_size);
  if (at == std::string::npos) throw Error("it is not a zip archive, or it was cut short: it has no end record");
  return at;
}

DirectoryLocation find_directory(const ByteSource& file) {
  const std::string tail = read_tail(file);
  const size_t at = find_end_record(tail);
  if (at >= locator_size) {
    ByteCursor locator(std::string_view(tail).substr(at - locator_size), "the ZIP64 locator");
    if (locator.u32() == locator64_signature && locator.u32() == 0) return read_end64(file, locator.u64());
  }
  ByteCursor record(std::string_view(tail).substr(at + 4), "the end record");
  if (record.u32() != 0) throw Error("it is one part of an archive that spans several files");
  record.u16();
  return {record.u16(), record.u32(), record.u32()};
}

void check_name(const std::string& name) {
  if (name.empty()) throw Error("a member has no name");
  if (std::ranges::any_of(name, [](unsigned char c) { return c < 0x20 || c == 0x7f; })) {
    throw Error(fmt::format("the name of member {} holds a control character", percent_encode(name, "/ ")));
  }
  if (name.size() > max_name_size || std::ranges::count(name, '/') > max_name_depth) {
    throw Error(fmt::format("the name of member {}... is over the limit of {} bytes or {} folders", name.substr(0, 60),
                            max_name_size, max_name_depth));
  }
  // Windows reads a backslash as a separator and "C:" as a root.
  const bool goes_up = name.find("..") != std::string::npos &&
                       ("/" + replace_all(name, "\\", "/") + "/").find("/../") != std::string::npos;
  if (name[0] == '/' || name[0] == '\\' || (name.size() > 1 && name[1] == ':') || goes_up) {
    throw Error(fmt::format("member {} has a path that leaves the archive", name));
  }
}

void check_sizes(const Entry& entry) {
  const bool possible = entry.method == Method::stored ? entry.size == entry.compressed_size
                                                       : entry.size / max_deflate_ratio <= entry.compressed_size;
  if (!possible) {
    throw Error(fmt::format("it declares {} bytes, which its {} bytes in the archive cannot hold", entry.size,
                            entry.compressed_size));
  }
}

Entry read_entry(ByteCursor& directory) {
  if (directory.u32() != central_header_signature) {
    throw Error(fmt::format("the central directory is damaged at its byte {}", directory.offset() - 4));
  }
  Entry entry;
  const bool from_unix = directory.u16() >> 8 == unix_system;
  directory.u16();  // the version needed
  const bool encrypted = (directory.u16() & 1) != 0;
  const uint16_t method = directory.u16();
  entry.dos_time = directory.u32();
  entry.crc = directory.u32();
  entry.compressed_size = directory.u32();
  entry.size = directory.u32();
  const uint16_t name_size = directory.u16();
  const uint16_t extra_size = directory.u16();
  const uint16_t comment_size = directory.u16();
  directory.take(4);  // the disk and the internal attributes
  const unsigned type_and_mode = directory.u32() >> 16;
  const unsigned mode = type_and_mode & 0777;
  entry.file_type = static_cast<uint8_t>(type_and_mode >> 12);
  entry.header_offset = directory.u32();
  entry.name = decode_name(directory.take(name_size));
  check_name(entry.name);
  entry.mode = mode != 0 && (from_unix || (mode & 0400) != 0) ? mode : entry.is_folder() ? 0755 : 0644;
  with_context(entry.name, [&] {
    read_zip64_extra(directory.take(extra_size), entry);
    directory.take(comment_size);
    if (encrypted) throw Error("it is encrypted");
    entry.method = static_cast<Method>(method);
    if (entry.method != Method::stored && entry.method != Method::deflated) {
      throw Error(fmt::format("it uses compression method {}; only deflate and none are supported", method));
    }
    check_sizes(entry);
  });
  return entry;
}

// Gives each entry its limit, and refuses entries that share bytes.
void check_overlaps(std::vector<Entry>& entries, uint64_t directory_offset) {
  std::vector<Entry*> from_last;
  from_last.reserve(entries.size());
  for (Entry& entry : entries) from_last.push_back(&entry);
  std::ranges::stable_sort(from_last, std::greater(), &Entry::header_offset);
  const Entry* next = nullptr;
  for (Entry* entry : from_last) {
    entry->limit = next != nullptr ? next->header_offset : directory_offset;
    if (checked_add(checked_add(entry->header_offset, local_header_size), entry->compressed_size) > entry->limit) {
      throw Error(
          fmt::format("member {} overlaps {}", entry->name, next != nullptr ? next->name : "the central directory"));
    }
    next = entry;
  }
}

void check_expansion(const std::vector<Entry>& entries, uint64_t archive_size) {
  uint64_t total = 0;
  for (const Entry& entry : entries) total = checked_add(total, entry.size);
  const uint64_t limit = std::clamp(archive_size * max_expansion, always_allowed_size, max_total_size);
  if (total > limit) {
    throw Error(fmt::format("it would expand to {}, and the limit for an archive of {} is {}", human_size(total),
                            human_size(archive_size), human_size(limit)));
  }
}

}  // namespace

void read_zip64_extra(std::string_view extra, Entry& entry) {
  for (ByteCursor fields(extra, "an extra field"); fields.remaining() >= 4;) {
    const uint16_t id = fields.u16();
    ByteCursor values(fields.take(fields.u16()), "the ZIP64 extra field");
    if (id != zip64_extra_id) continue;
    for (uint64_t* value : {&entry.size, &entry.compressed_size, &entry.header_offset}) {
      if (*value == in_zip64) *value = values.u64();
    }
    return;
  }
}

std::string end_record_fault(const ByteSource& file) {
  constexpr const char* trailing = "the archive has bytes after its end record";
  const DirectoryLocation location = find_directory(file);
  constexpr uint64_t longest_end = 1 << 17;  // the end records and a comment
  const uint64_t end = checked_add(location.offset, location.size);
  if (file.size() - end > longest_end) return trailing;
  const std::string bytes = file.read(end, file.size() - end, "the end of the archive");
  ByteCursor records(bytes, "the end record");
  uint32_t signature = records.u32();
  if (signature == end64_signature) {
    constexpr uint64_t plain_end64_size = 44;
    if (records.take(records.u64()).size() > plain_end64_size) return "the ZIP64 end record has extra data";
    records.take(locator_size);
    signature = records.u32();
  }
  if (signature != end_signature) return trailing;
  records.take(4);
  const uint16_t count_on_disk = records.u16();
  if (records.u16() != count_on_disk) return "the end record has two different counts of members";
  records.take(8);
  const uint64_t comment_size = records.u16();
  if (bytes.find_first_not_of('\0', records.offset() + comment_size) != std::string::npos) return trailing;
  // The signatures of a zip archive have these bytes.
  const bool may_hide_archive = bytes.find_first_of("\1\2\3\4\5\6\7\10", records.offset()) != std::string::npos;
  return may_hide_archive ? "the archive's comment has control characters" : "";
}

std::vector<std::string> central_header_faults(const ByteSource& file, size_t max_faults) {
  const DirectoryLocation location = find_directory(file);
  const std::string bytes = file.read(location.offset, location.size, "the central directory");
  Strings faults;
  for (ByteCursor directory(bytes, "the central directory"); directory.remaining() > 0 && faults.size() < max_faults;) {
    HeaderFields header;
    directory.take(6);
    header.version_needed = directory.u16();
    header.flags = directory.u16();
    directory.take(10);
    header.compressed_size = directory.u32();
    header.size = directory.u32();
    const uint16_t name_size = directory.u16();
    const uint16_t extra_size = directory.u16();
    const uint16_t comment_size = directory.u16();
    directory.take(8);
    header.offset = directory.u32();
    header.name = directory.take(name_size);
    header.extra = directory.take(extra_size);
    directory.take(comment_size);
    if (const std::string fault = header_fault(header); !fault.empty())
      faults.push_back(decode_name(header.name) + ": its entry in the central directory " + fault);
  }
  return faults;
}

std::vector<std::string> ambiguous_parts(const Archive& archive) {
  const ByteSource& file = *archive.file();
  Strings parts;
  const Entry* streamed = find_first(archive.entries(), [&](const Entry& entry) {
    constexpr uint64_t flags_offset = 6;
    return (file.read(entry.header_offset + flags_offset, 1, "a local header")[0] & descriptor_flag) != 0;
  });
  if (streamed != nullptr) parts.push_back("has a data descriptor after " + streamed->name);

  const DirectoryLocation location = find_directory(file);
  const std::string bytes = file.read(location.offset, location.size, "the central directory");
  for (ByteCursor directory(bytes, "the central directory"); directory.remaining() > 0;) {
    directory.take(28);
    const uint16_t name_size = directory.u16();
    const uint16_t extra_size = directory.u16();
    const uint16_t comment_size = directory.u16();
    directory.take(12);
    const std::string_view name = directory.take(name_size);
    directory.take(extra_size);
    if (comment_size == 0) continue;
    parts.push_back("has a comment on " + decode_name(name));
    break;
  }

  const std::string tail = read_tail(file);
  ByteCursor end(std::string_view(tail).substr(find_end_record(tail)), "the end record");
  end.take(end_size - 2);
  const uint16_t comment_size = end.u16();
  if (end.remaining() > comment_size) parts.emplace_back("has bytes after its end record");
  return parts;
}

std::string decode_name(std::string_view raw) {
  if (is_utf8(raw)) return std::string(raw);
  constexpr std::u16string_view upper_half =
      u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
      u"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
  static_assert(upper_half.size() == 128);
  std::string name;
  for (const unsigned char byte : raw) {
    const unsigned code = byte < 0x80 ? byte : upper_half[byte - 0x80];
    if (code >= 0x800) name += static_cast<char>(0xe0 | code >> 12);
    if (code >= 0x80) name += static_cast<char>(code >= 0x800 ? 0x80 | (code >> 6 & 0x3f) : 0xc0 | code >> 6);
    name += static_cast<char>(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
  }
  return name;
}

std::vector<Entry> read_directory(const ByteSource& file) {
  const DirectoryLocation location = find_directory(file);
  if (location.count > max_members || location.size > max_directory_size) {
    throw Error(fmt::format("it lists {} members in {}; the limits are {} and {}", location.count,
                            human_size(location.size), max_members, human_size(max_directory_size)));
  }
  const std::string bytes = file.read(location.offset, location.size, "the central directory");
  std::vector<Entry> entries;
  for (ByteCursor directory(bytes, "the central directory");
       directory.remaining() > 0 && entries.size() <= max_members;) {
    entries.push_back(read_entry(directory));
  }
  if (entries.size() != location.count) {
    throw Error(fmt::format("it declares {} members but lists {}", location.count, entries.size()));
  }
  check_overlaps(entries, location.offset);
  check_expansion(entries, file.size());
  return entries;
}

}  // namespace wheelyard::zip
