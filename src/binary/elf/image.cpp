#include "binary/elf/image.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "binary/binary.hpp"

namespace wheelyard::binary::elf {
namespace {

constexpr uint64_t max_table_size = 128 << 20;
constexpr uint64_t max_chain_size = 256 << 10;
constexpr uint64_t max_dynamic_size = 1 << 20;
constexpr uint64_t max_sections = 1 << 20;

}  // namespace

Identity read_identity(const ByteSource& source) {
  const std::string ident = source.read(0, Header::offset, "the ELF identification");
  if (!ident.starts_with(magic)) throw Error("it is not an ELF file");
  if (ident[4] != 1 && ident[4] != 2) throw Error(fmt::format("its ELF class is {:d}, not 1 or 2", ident[4]));
  if (ident[5] != 1 && ident[5] != 2) throw Error(fmt::format("its byte order is {:d}, not 1 or 2", ident[5]));
  const Codec codec{ident[4] == 1 ? 4U : 8U, ident[5] == 1 ? Endian::little : Endian::big};
  const std::string bytes = source.read(Header::offset, codec.size<Header>(), "the ELF header");
  return {codec, static_cast<uint8_t>(ident[7]), codec.decode<Header>(bytes, 0, "the ELF header")};
}

Image::Image(const ByteSource& file) : source(file) {
  const Identity identity = read_identity(source);
  codec = identity.codec;
  header = identity.header;
  if (header.type != et::exec && header.type != et::dyn) return;
  segments = read_headers<Segment>(header.phoff, header.phnum, header.phentsize, "the program header table");
  read_sections();
  read_dynamic();
}

template <class Structure>
std::vector<Structure> Image::read_headers(uint64_t offset, uint64_t count, uint64_t entry_size,
                                           std::string_view what) const {
  std::vector<Structure> headers;
  if (count == 0) return headers;
  if (entry_size != codec.size<Structure>()) {
    throw Error(fmt::format("{} has entries of {} bytes, not {}", what, entry_size, codec.size<Structure>()));
  }
  const std::string bytes = read_table(offset, count * entry_size, what);
  headers.reserve(count);
  for (uint64_t i = 0; i < count; ++i) headers.push_back(codec.decode<Structure>(bytes, i * entry_size, what));
  return headers;
}

void Image::read_sections() {
  if (header.shoff == 0) return;
  const auto read = [&](uint64_t count) {
    return read_headers<Section>(header.shoff, count, header.shentsize, "the section header table");
  };
  // A count too large for the ELF header is kept in the first section's size.
  const uint64_t count = header.shnum != 0 || header.shentsize == 0 ? header.shnum : read(1)[0].size;
  if (count > max_sections) throw Error(fmt::format("it declares {} sections; the limit is {}", count, max_sections));
  sections = read(count);
}

void Image::read_dynamic() {
  const Segment* segment = find_segment(pt::dynamic);
  is_loadable = segment == nullptr;
  if (segment == nullptr || segment->filesz == 0) return;
  // Detached debug data keeps the program headers of its library, but none of the content.
  const auto is_dynamic_without_content = [&](const Section& section) {
    return section.type == sht::nobits && section.addr == segment->vaddr && section.size == segment->memsz;
  };
  const auto is_dynamic_section = [](const Section& section) { return section.type == sht::dynamic; };
  if (std::ranges::any_of(sections, is_dynamic_without_content) && std::ranges::none_of(sections, is_dynamic_section))
    return;

  for (const Segment& load : segments) {
    if (load.type != pt::load) continue;
    if (load.filesz > 0) check_range(load.offset, load.filesz, source.size(), "a loaded segment");
    if (load.filesz > load.memsz || load.vaddr + load.memsz < load.vaddr) {
      throw Error(fmt::format("the segment at address {:#x} has an impossible size", load.vaddr));
    }
  }
  if (offset_of(segment->vaddr, "the dynamic section") != segment->offset) {
    throw Error("the offset and the address of the dynamic section disagree");
  }
  const std::string bytes = read_at(segment->vaddr, std::min(segment->filesz, max_dynamic_size), "the dynamic section");
  for (uint64_t offset = 0;; offset += codec.size<DynamicEntry>()) {
    const auto entry = codec.decode<DynamicEntry>(bytes, offset, "the end of the dynamic section");
    if (entry.tag == dt::null) break;
    dynamic.push_back(entry);
  }
  is_loadable = is_dynamic = true;
}

const Segment* Image::find_segment(uint64_t type) const {
  return find_by(segments, &Segment::type, type);
}

std::optional<uint64_t> Image::tag(uint64_t wanted) const {
  const auto found =
      std::find_if(dynamic.rbegin(), dynamic.rend(), [&](const auto& entry) { return entry.tag == wanted; });
  return found == dynamic.rend() ? std::nullopt : std::optional(found->value);
}

uint64_t Image::mapped_size(const Segment& load) const {
  if (load.filesz == 0 || load.filesz != load.memsz || load.offset > source.size()) return load.filesz;
  const uint64_t end = load.vaddr + load.filesz;
  const auto takes_over_the_page = [&](const Segment& later) {
    return &later > &load && later.type == pt::load && later.vaddr / smallest_page == end / smallest_page;
  };
  if (std::ranges::any_of(segments, takes_over_the_page)) return load.filesz;
  const uint64_t rest_of_page = (smallest_page - end % smallest_page) % smallest_page;
  return std::max(load.filesz, std::min(load.filesz + rest_of_page, source.size() - load.offset));
}

const Segment& Image::segment_at(uint64_t address, std::string_view what) const {
  for (const Segment& segment : segments) {
    if (segment.type == pt::load && address >= segment.vaddr && address - segment.vaddr < segment.filesz)
      return segment;
  }
  // Some versions of patchelf leave a table just past the end of its segment.
  const auto ends_in_that_page = [&](const Segment& segment) {
    return segment.type == pt::load && address >= segment.vaddr &&
           (segment.vaddr + segment.filesz) / smallest_page == address / smallest_page;
  };
  const Segment* before = find_first(segments, ends_in_that_page);
  if (before != nullptr && address - before->vaddr < mapped_size(*before)) return *before;
  throw Error(fmt::format("{} is at address {:#x}, which no segment loads", what, address));
}

uint64_t Image::offset_of(uint64_t address, std::string_view what) const {
  const Segment& segment = segment_at(address, what);
  return segment.offset + (address - segment.vaddr);
}

std::string Image::read_table(uint64_t offset, uint64_t length, std::string_view what) const {
  check_range(offset, length, source.size(), what);
  if (length > max_table_size) {
    throw Error(fmt::format("{} takes {}; the limit is {}", what, human_size(length), human_size(max_table_size)));
  }
  return source.read(offset, length, what);
}

std::string Image::read_at(uint64_t address, uint64_t length, std::string_view what) const {
  return read_table(offset_of(address, what), length, what);
}

std::string Image::read_chain_at(uint64_t address, std::string_view what) const {
  const Segment& segment = segment_at(address, what);
  return read_at(address, std::min(max_chain_size, mapped_size(segment) - (address - segment.vaddr)), what);
}

std::string Image::read_strings() const {
  if (!tag(dt::strtab) || !tag(dt::strsz)) throw Error("the dynamic section names no string table");
  return read_at(*tag(dt::strtab), *tag(dt::strsz), "the dynamic string table");
}

std::vector<NeededVersions> Image::read_needed_versions() const {
  constexpr std::string_view what = "the table of needed versions";
  std::vector<NeededVersions> needs;
  const auto address = tag(dt::verneed);
  if (!address) return needs;
  const uint64_t base = offset_of(*address, what);
  const std::string bytes = read_chain_at(*address, what);
  uint64_t entries_left = bytes.size() / codec.size<Vernaux>();  // bounds the work if the links form a loop
  // The loader follows the links and ignores the counts.
  for (uint64_t at = 0;; at += needs.back().entry.next) {
    NeededVersions& need = needs.emplace_back(NeededVersions{base + at, codec.decode<Verneed>(bytes, at, what)});
    for (uint64_t aux = at + need.entry.aux; need.entry.count > 0; aux += need.versions.back().second.next) {
      if (entries_left-- == 0) throw Error(fmt::format("{} has entries that overlap", what));
      need.versions.emplace_back(base + aux, codec.decode<Vernaux>(bytes, aux, what));
      if (need.versions.back().second.next == 0) break;
    }
    if (need.entry.next == 0) return needs;
  }
}

Image::HashTable Image::measure_hash(uint64_t address) const {
  const size_t width = header.machine == em::s390 ? codec.word : 4;
  const std::string bytes = read_at(address, 2 * width, "the hash table");
  ByteCursor cursor(bytes, "the hash table", codec.endian);
  const uint64_t buckets = cursor.uint(width) & UINT32_MAX;
  const uint64_t symbols = cursor.uint(width) & UINT32_MAX;
  return {(2 + buckets + symbols) * width, symbols};
}

Image::HashTable Image::measure_gnu_hash(uint64_t address) const {
  constexpr std::string_view what = "the GNU hash table";
  const std::string head = read_at(address, 16, what);
  ByteCursor fields(head, what, codec.endian);
  const uint64_t bucket_count = fields.u32();
  const uint64_t first_hashed = fields.u32();
  const uint64_t buckets_at = 16 + uint64_t{fields.u32()} * codec.word;
  const uint64_t chains_at = buckets_at + bucket_count * 4;

  const std::string buckets = read_table(offset_of(address, what) + buckets_at, bucket_count * 4, what);
  uint64_t last = 0;
  for (ByteCursor cursor(buckets, what, codec.endian); cursor.remaining() > 0;)
    last = std::max<uint64_t>(last, cursor.u32());
  if (last == 0 || last < first_hashed) return {chains_at, 0};
  // The last symbol ends the chain that starts last.
  const std::string chain = read_chain_at(address + chains_at + (last - first_hashed) * 4, what);
  for (ByteCursor cursor(chain, what, codec.endian); (cursor.u32() & 1) == 0;) ++last;
  return {chains_at + (last + 1 - first_hashed) * 4, last + 1};
}

uint64_t Image::symbol_count() const {
  const auto address = tag(dt::symtab);
  if (!address) return 0;
  const uint64_t entry_size = codec.size<SymbolEntry>();
  for (const Section& section : sections) {
    if (section.type == sht::dynsym && section.addr == *address) return section.size / entry_size;
  }
  if (const auto table = tag(dt::hash)) return measure_hash(*table).symbols;
  if (const auto table = tag(dt::gnu_hash)) {
    if (const uint64_t count = measure_gnu_hash(*table).symbols; count > 0) return count;
  }
  // Where nothing is exported, nothing is hashed; the symbols that matter are then those that relocations name.
  uint64_t last = 0;
  for_each_symbolic_relocation([&](uint64_t symbol, uint64_t) { last = std::max(last, symbol); });
  return last + 1;
}

void Image::for_each_symbolic_relocation(const std::function<void(uint64_t, uint64_t)>& visit) const {
  constexpr std::string_view what = "the relocations";
  struct Table {
    uint64_t address_tag;
    uint64_t size_tag;
    bool has_addends;
    uint64_t relative = 0;
  };
  for (const Table& table : {Table{dt::rela, dt::relasz, true, tag(dt::relacount).value_or(0)},
                             Table{dt::rel, dt::relsz, false, tag(dt::relcount).value_or(0)},
                             Table{dt::jmprel, dt::pltrelsz, tag(dt::pltrel) == dt::rela}}) {
    const uint64_t size = tag(table.size_tag).value_or(0);
    if (!tag(table.address_tag) || size == 0) continue;
    const uint64_t entry_size = (table.has_addends ? 3 : 2) * codec.word;
    const uint64_t skipped = std::min(table.relative, size / entry_size) * entry_size;
    const std::string bytes = read_table(offset_of(*tag(table.address_tag), what) + skipped, size - skipped, what);
    for (ByteCursor cursor(bytes, what, codec.endian); cursor.remaining() > 0;
         cursor.take(table.has_addends ? codec.word : 0)) {
      cursor.take(codec.word);
      const uint64_t info = cursor.uint(codec.word);
      const int type_bits = codec.word == 8 ? 32 : 8;
      visit(info >> type_bits, info & ((uint64_t{1} << type_bits) - 1));
    }
  }
}

}  // namespace wheelyard::binary::elf
