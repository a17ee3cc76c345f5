#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "base/error.hpp"
#include "binary/elf/elf.hpp"
#include "binary/elf/image.hpp"
#include "binary/elf/making.hpp"

namespace wheelyard::binary::elf {
namespace {

Platform identify_platform(const Identity& identity) {
  struct Known {
    unsigned machine;
    size_t word;
    Endian endian;
    std::string_view arch;
  };
  constexpr std::array<Known, 9> known = {{{em::x86, 4, Endian::little, "i686"},
                                           {em::x86_64, 8, Endian::little, "x86_64"},
                                           {em::aarch64, 8, Endian::little, "aarch64"},
                                           {em::arm, 4, Endian::little, "armv7l"},
                                           {em::ppc64, 8, Endian::little, "ppc64le"},
                                           {em::ppc64, 8, Endian::big, "ppc64"},
                                           {em::s390, 8, Endian::big, "s390x"},
                                           {em::riscv, 8, Endian::little, "riscv64"},
                                           {em::loongarch, 8, Endian::little, "loongarch64"}}};
  Platform platform{static_cast<unsigned>(identity.codec.word * 8), identity.codec.endian,
                    static_cast<unsigned>(identity.header.machine), identity.os_abi};
  const auto match = std::ranges::find_if(known, [&](const Known& entry) {
    return entry.machine == platform.machine && entry.word == identity.codec.word && entry.endian == platform.endian;
  });
  constexpr uint64_t arm_hard_float = 0x400;
  if (match == known.end()) {
    platform.arch_fault = "Unknown architecture";
  } else if (platform.machine == em::arm && identity.header.flags >> 24 != 5) {
    platform.arch_fault = "Invalid ARM EABI version for armv7l";
  } else if (platform.machine == em::arm && (identity.header.flags & arm_hard_float) == 0) {
    platform.arch_fault = "armv7l shall use hard-float";
  } else {
    platform.arch = match->arch;
  }
  return platform;
}

// The level in GNU_PROPERTY_X86_ISA_1_NEEDED, whose bits 0 to 3 stand for levels 1 to 4.
int read_isa_level(const Image& image) {
  constexpr uint32_t property_note = 5;
  constexpr uint32_t isa_needed = 0xc0008002;
  constexpr uint64_t max_note_size = 64 << 10;
  const Segment* segment = image.find_segment(pt::gnu_property);
  // Before PT_GNU_PROPERTY existed, the note was known only by its alignment.
  const auto is_aligned_note = [](const Segment& other) { return other.type == pt::note && other.align == 8; };
  if (segment == nullptr) segment = find_first(image.segments, is_aligned_note);
  if (segment == nullptr || segment->filesz > max_note_size) return 1;
  const std::string bytes = image.source.read(segment->offset, segment->filesz, "the property note");
  // Older patching tools moved notes and left this segment pointing at other bytes, so a malformed note is ignored.
  for (ByteCursor notes(bytes, "a note"); notes.remaining() >= 16;) {
    const uint32_t name_size = notes.u32();
    const uint64_t size = align_up(notes.u32(), 8);
    const uint32_t type = notes.u32();
    if (name_size != 4 || size + 4 > notes.remaining()) break;
    const bool wanted = notes.take(4).starts_with("GNU") && type == property_note;
    for (ByteCursor properties(notes.take(size), "a property"); wanted && properties.remaining() >= 8;) {
      const uint32_t kind = properties.u32();
      const uint64_t length = align_up(properties.u32(), 8);
      if (length > properties.remaining()) break;
      const std::string_view value = properties.take(length);
      if (kind == isa_needed && length == 8) return static_cast<int>(std::bit_width((value[0] & 15U) | 1U));
    }
  }
  return 1;
}

// Limits the total size of the names that are read. Names may overlap, so a small table could yield gigabytes.
class NameTable {
 public:
  explicit NameTable(std::string bytes) : bytes_(std::move(bytes)), bytes_left_(8 * bytes_.size() + (1 << 20)) {}

  std::string_view at(uint64_t offset, std::string_view what) {
    const std::string_view name = c_string_at(bytes_, offset, what);
    if (name.size() > bytes_left_) throw Error("the names in the dynamic string table overlap beyond reason");
    bytes_left_ -= name.size();
    return name;
  }

 private:
  std::string bytes_;
  uint64_t bytes_left_;
};

void read_names(const Image& image, NameTable& names, Binary& binary) {
  for (const DynamicEntry& entry : image.dynamic) {
    // glibc refuses a filter whose library is absent, and passes over an auxiliary one.
    if (entry.tag == dt::needed || entry.tag == dt::filter)
      binary.needed.emplace_back(names.at(entry.value, "DT_NEEDED"));
    if (entry.tag == dt::soname) binary.soname = names.at(entry.value, "DT_SONAME");
    if (entry.tag == dt::rpath) binary.rpath = names.at(entry.value, "DT_RPATH");
    if (entry.tag == dt::runpath) binary.runpath = names.at(entry.value, "DT_RUNPATH");
    if (entry.tag == dt::auxiliary) binary.filtees.emplace_back(names.at(entry.value, "DT_AUXILIARY"));
  }
}

// Fills `binary.versions`, and returns their positions by the index that symbols use.
std::map<uint64_t, int> read_versions(const Image& image, NameTable& names, Binary& binary) {
  constexpr uint64_t base_flag = 1;
  constexpr uint64_t weak_flag = 2;
  std::map<uint64_t, int> positions;
  const auto add = [&](uint64_t index, uint64_t name, std::string_view library, uint64_t flags) {
    positions[index & version_index_mask] = static_cast<int>(binary.versions.size());
    binary.versions.push_back(
        {std::string(names.at(name, "a version's name")), std::string(library), (flags & weak_flag) != 0});
  };
  for (const NeededVersions& need : image.read_needed_versions()) {
    for (const auto& [offset, version] : need.versions) {
      add(version.index, version.name, names.at(need.entry.file, "a version's library"), version.flags);
    }
  }
  if (const auto address = image.tag(dt::verdef)) {
    constexpr std::string_view what = "the table of defined versions";
    const std::string bytes = image.read_chain_at(*address, what);
    for (uint64_t at = 0;;) {
      const auto entry = image.codec.decode<Verdef>(bytes, at, what);
      if ((entry.flags & base_flag) == 0) {
        add(entry.index, decode_uint(slice(bytes, at + entry.aux, 4, what), image.codec.endian), "", entry.flags);
      }
      if (entry.next == 0) break;
      at += entry.next;
    }
  }
  return positions;
}

bool could_be_entry_point(std::string_view name) {
  return name.starts_with("PyInit") || name.starts_with("PyModExport") || name.starts_with("init") ||
         name.starts_with("_cffi_pypyinit_");
}

Symbol::Kind symbol_kind(uint64_t type) {
  constexpr uint64_t function = 2;
  constexpr uint64_t indirect_function = 10;
  if (type == 0) return Symbol::Kind::unknown;
  return type == function || type == indirect_function ? Symbol::Kind::function : Symbol::Kind::data;
}

// The symbols with a copy relocation. A program holds a copy of a library's variable, so its symbol table shows that
// import as defined.
std::set<uint64_t> copied_symbols(const Image& image) {
  const std::map<uint64_t, uint64_t> copy_types = {{em::x86, 5},   {em::x86_64, 5},   {em::aarch64, 1024},
                                                   {em::arm, 20},  {em::ppc64, 19},   {em::s390, 9},
                                                   {em::riscv, 4}, {em::loongarch, 4}};
  std::set<uint64_t> symbols;
  if (image.find_segment(pt::interp) == nullptr) return symbols;
  image.for_each_symbolic_relocation([&, copy = copy_types.at(image.header.machine)](uint64_t symbol, uint64_t type) {
    if (type == copy) symbols.insert(symbol);
  });
  return symbols;
}

bool has_trailer(const Image& image) {
  uint64_t end = image.header.shoff + image.sections.size() * image.header.shentsize;
  for (const Segment& segment : image.segments) end = std::max(end, segment.offset + segment.filesz);
  for (const Section& section : image.sections)
    end = std::max(end, section.type == sht::nobits ? 0 : section.offset + section.size);
  if (end >= image.source.size()) return false;
  const uint64_t length = std::min<uint64_t>(image.source.size() - end, 4096);
  return image.source.read(image.source.size() - length, length, "its end").find_first_not_of('\0') !=
         std::string::npos;
}

std::vector<SkewedSegment> skewed_segments(const Image& image) {
  std::vector<SkewedSegment> skewed;
  for (const Segment& load : image.segments) {
    const uint64_t shift = load.vaddr - load.offset;
    const uint64_t alignment = std::has_single_bit(load.align) ? std::max(load.align, smallest_page) : smallest_page;
    if (load.type != pt::load || shift % alignment == 0) continue;
    const uint64_t page = std::max(smallest_page, uint64_t{2} << std::countr_zero(shift));
    skewed.push_back({load.offset, load.vaddr, page, load.filesz == 0});
  }
  return skewed;
}

void read_symbols(const Image& image, NameTable& names, Exports exports, Binary& binary) {
  constexpr uint64_t local_binding = 0;
  constexpr uint64_t weak_binding = 2;
  constexpr uint64_t default_visibility = 0;
  constexpr uint64_t protected_visibility = 3;
  const std::map<uint64_t, int> versions = read_versions(image, names, binary);
  const uint64_t count = image.symbol_count();
  if (count == 0) return;
  const uint64_t entry_size = image.codec.size<SymbolEntry>();
  const std::string table = image.read_at(*image.tag(dt::symtab), count * entry_size, "the symbol table");
  const auto versym = image.tag(dt::versym);
  const std::string indexes = versym ? image.read_at(*versym, count * 2, "the symbols' versions") : "";

  const std::set<uint64_t> copied = copied_symbols(image);
  for (uint64_t i = 1; i < count; ++i) {
    const auto entry = image.codec.decode<SymbolEntry>(table, i * entry_size, "a symbol");
    if (entry.info >> 4 == local_binding || entry.name == 0) continue;
    const std::string_view name = names.at(entry.name, "a symbol's name");
    const bool defined = entry.shndx != 0 && !copied.contains(i);
    const bool visible = (entry.other & 3) == default_visibility || (entry.other & 3) == protected_visibility;
    if (defined && !(visible && (exports == Exports::all || could_be_entry_point(name)))) continue;

    const uint64_t index = versym ? decode_uint(std::string_view(indexes).substr(i * 2, 2), image.codec.endian) : 0;
    const auto version = versions.find(index & version_index_mask);
    (defined ? binary.exports : binary.imports)
        .push_back({std::string(name), version == versions.end() ? -1 : version->second, symbol_kind(entry.info & 15),
                    entry.info >> 4 == weak_binding, index > version_index_mask});
  }
}

// Empty if the file defines that symbol.
std::string import_at(const Image& image, NameTable& names, uint64_t index) {
  const uint64_t size = image.codec.size<SymbolEntry>();
  const std::string bytes = image.read_at(image.tag(dt::symtab).value_or(0) + index * size, size, "a symbol");
  const auto entry = image.codec.decode<SymbolEntry>(bytes, 0, "a symbol");
  return entry.shndx != 0 ? "" : std::string(names.at(entry.name, "a symbol's name"));
}

}  // namespace

Binary read(const ByteSource& source, Exports exports, Code code) {
  Binary binary{identify_platform(read_identity(source))};
  if (binary.platform.arch.empty()) return binary;
  const Image image(source);
  if (binary.platform.machine == em::x86_64) binary.platform.isa_level = read_isa_level(image);
  binary.loadable = image.is_loadable;
  binary.dynamic = image.is_dynamic;
  const auto making = std::make_shared<Making>(read_making(image));
  binary.making = making;
  if (!binary.dynamic) return binary;

  if (const Segment* segment = image.find_segment(pt::interp)) {
    const std::string path =
        source.read(segment->offset, std::min<uint64_t>(segment->filesz, 4096), "the interpreter's path");
    binary.interpreter = path.substr(0, path.find('\0'));
  }
  // Without the segment, x86 and s390 assume an executable stack.
  const Segment* stack = image.find_segment(pt::gnu_stack);
  binary.executable_stack = stack != nullptr
                                ? (stack->flags & pf::execute) != 0
                                : contains(std::array{em::x86, em::x86_64, em::s390}, binary.platform.machine);
  binary.has_trailer = has_trailer(image);
  binary.skewed_segments = skewed_segments(image);
  NameTable names(image.read_strings());
  read_names(image, names, binary);
  read_symbols(image, names, exports, binary);
  if (code == Code::inspect) {
    inspect_making(
        image, binary.platform.arch, [&](uint64_t index) { return import_at(image, names, index); }, *making);
  }
  return binary;
}

}  // namespace wheelyard::binary::elf
