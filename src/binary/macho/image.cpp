#include "binary/macho/image.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"

namespace wheelyard::binary::macho {
namespace {

constexpr std::string_view magic_32 = "\xce\xfa\xed\xfe";
constexpr std::string_view magic_64 = "\xcf\xfa\xed\xfe";
constexpr std::string_view magic_fat = "\xca\xfe\xba\xbe";
constexpr std::string_view magic_fat_64 = "\xca\xfe\xba\xbf";

// Java's class files have the same magic, and then a version of at least 45 where this has its count.
bool is_universal(std::string_view head) {
  return head.size() >= 8 && (head.starts_with(magic_fat) || head.starts_with(magic_fat_64)) &&
         decode_uint(head.substr(4, 4), Endian::big) < 32;
}

void add_segment(Image& image, uint64_t file_size) {
  const size_t word = image.word();
  ByteCursor cursor(image.commands.back().bytes, "a segment command");
  cursor.take(8);
  const std::string_view name = cursor.take(16);
  Segment segment{std::string(name.substr(0, name.find('\0'))),
                  image.commands.size() - 1,
                  cursor.uint(word),
                  cursor.uint(word),
                  cursor.uint(word),
                  cursor.uint(word)};
  check_range(segment.offset, segment.file_size, file_size, "a segment");
  if (segment.offset > 0 && segment.file_size > 0) image.content_start = std::min(image.content_start, segment.offset);
  cursor.take(4);
  segment.protection = cursor.u32();
  const uint32_t count = cursor.u32();
  segment.flags = cursor.u32();
  for (uint32_t i = 0; i < count; ++i) {
    constexpr uint32_t has_instructions = 0x80000400;
    cursor.take(32);
    const uint64_t address = cursor.uint(word);
    const uint64_t size = cursor.uint(word);
    const uint64_t offset = cursor.u32();  // 0 for a section of zeros
    cursor.take(12);
    if ((cursor.u32() & has_instructions) != 0) image.code.emplace_back(address, size);
    cursor.take(image.is_64_bit ? 12 : 8);
    if (offset > 0 && size > 0) image.content_start = std::min(image.content_start, offset);
  }
  image.segments.push_back(segment);
}

}  // namespace

bool has_magic(std::string_view head) {
  return head.starts_with(magic_32) || head.starts_with(magic_64) || is_universal(head);
}

std::vector<Slice> slices_of(const ByteSource& source) {
  const std::string head = source.read(0, 8, "the header");
  if (!is_universal(head)) return {{0, source.size()}};
  const size_t width = head.starts_with(magic_fat_64) ? 8 : 4;
  const uint64_t entry_size = width == 8 ? 32 : 20;
  const std::string table = source.read(8, decode_uint(head.substr(4), Endian::big) * entry_size, "the list of slices");
  std::vector<Slice> slices;
  for (uint64_t at = 0; at < table.size(); at += entry_size) {
    ByteCursor cursor(std::string_view(table).substr(at + 8), "a slice's entry", Endian::big);
    const uint64_t offset = cursor.uint(width);
    const uint64_t size = cursor.uint(width);
    const uint32_t alignment = cursor.u32();
    if (alignment > 16) throw Error(fmt::format("the slice at offset {:#x} is aligned to 2^{}", offset, alignment));
    check_range(offset, size, source.size(), "a slice");
    slices.push_back({offset, size, uint64_t{1} << alignment, 8 + at + 8, width});
  }
  if (slices.empty()) throw Error("it is a universal file without slices");
  std::ranges::sort(slices, {}, &Slice::offset);
  uint64_t free_from = 8 + table.size();
  for (const Slice& slice : slices) {
    if (slice.offset < free_from) throw Error(fmt::format("the slice at offset {:#x} overlaps another", slice.offset));
    free_from = slice.offset + slice.size;
  }
  return slices;
}

uint64_t Command::field(uint64_t offset, size_t width) const {
  return decode_uint(slice(bytes, offset, width, "a load command's field"));
}

void Command::set(uint64_t offset, uint64_t value, size_t width) {
  check_range(offset, width, bytes.size(), "a load command's field");
  bytes.replace(offset, width, encode_uint(value, width));
}

std::string Command::path() const {
  const uint64_t offset = field(8);
  if (offset < (kind() == lc_rpath ? 12 : 24)) throw Error("a load command's path starts among its fields");
  return std::string(c_string_at(bytes, offset, "a load command's path"));
}

bool Command::loads_library() const {
  return kind() == lc_load_dylib || kind() == lc_load_weak_dylib || kind() == lc_reexport_dylib ||
         kind() == lc_lazy_load_dylib || kind() == lc_load_upward_dylib;
}

std::optional<Image> Image::parse(const ByteSource& slice) {
  constexpr uint64_t max_commands_size = 1 << 20;
  const std::string magic = slice.read(0, 4, "a slice's magic");
  if (magic != magic_32 && magic != magic_64) return std::nullopt;
  Image image{.is_64_bit = magic == magic_64, .content_start = slice.size()};
  image.header = slice.read(0, image.is_64_bit ? 32 : 28, "the header");
  ByteCursor header(image.header, "the header");
  header.take(4);
  image.cpu = header.u32();
  image.subtype = header.u32() & 0xffffff;
  image.type = header.u32();
  const uint32_t count = header.u32();
  const uint32_t size = header.u32();
  image.flags = header.u32();
  if (!image.loadable()) return image;

  if (size > max_commands_size) throw Error(fmt::format("sizeofcmds is {:#x}, which no loader accepts", size));
  const std::string table = slice.read(image.header.size(), size, "the load commands");
  uint64_t at = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const uint64_t length = decode_uint(wheelyard::slice(table, at + 4, 4, "cmdsize"));
    if (length < 8) throw Error(fmt::format("load command {} has a cmdsize of {}", i, length));
    image.commands.push_back({std::string(wheelyard::slice(table, at, length, "a load command"))});
    if (image.commands.back().kind() == (image.is_64_bit ? lc_segment_64 : lc_segment))
      add_segment(image, slice.size());
    at += length;
  }
  image.commands_end = image.header.size() + size;
  return image;
}

const Command* Image::find(uint32_t kind) const {
  return find_by(commands, &Command::kind, kind);
}

const Segment* Image::segment(std::string_view name) const {
  return find_by(segments, &Segment::name, name);
}

}  // namespace wheelyard::binary::macho
