#include "binary/elf/linking_edits.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "binary/elf/format.hpp"

namespace wheelyard::binary::elf {
namespace {

constexpr uint64_t stb_local = 0, stb_global = 1, stb_gnu_unique = 10;
constexpr uint64_t stv_default = 0, stv_hidden = 2, visibility_mask = 3;

uint64_t binding_of(const SymbolEntry& symbol) {
  return symbol.info >> 4;
}

void make_global(SymbolEntry& symbol) {
  symbol.info = (stb_global << 4) | (symbol.info & 0xf);
}

class EditedFile {
 public:
  explicit EditedFile(std::span<char> bytes) : bytes_(bytes) {
    if (!view().starts_with("\177ELF\2\1")) throw Error("it is not a 64-bit little-endian ELF file");
    header_ = get<Header>(Header::offset);
    for (uint64_t i = 0; i < header_.shnum; ++i) {
      sections_.push_back(get<Section>(header_.shoff + i * header_.shentsize));
    }
  }

  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }
  const Header& header() const { return header_; }

  template <class Structure>
  Structure get(uint64_t offset) const {
    return Codec().decode<Structure>(view(), offset, "an ELF structure");
  }

  void put(uint64_t offset, std::string_view bytes) {
    check_range(offset, bytes.size(), bytes_.size(), "an ELF structure");
    std::ranges::copy(bytes, bytes_.data() + offset);
  }

  // An empty one if there is none.
  Section section(uint64_t type) const {
    const Section* found = find_by(sections_, &Section::type, type);
    return found != nullptr ? *found : Section{};
  }

  std::string_view name_in(const Section& table, uint64_t name) const {
    if (table.link >= sections_.size()) throw Error("a section has no string table");
    return c_string_at(view(), sections_[table.link].offset + name, "a name");
  }

  // `edit` gets each entry of the table, with its index, and may change it.
  template <class Structure, class Edit>
  void edit_each(const Section& table, const Edit& edit) {
    const uint64_t size = Codec().size<Structure>();
    for (uint64_t i = 0; i < table.size / size; ++i) {
      auto entry = get<Structure>(table.offset + i * size);
      edit(entry, i);
      put(table.offset + i * size, Codec().encode(entry));
    }
  }

 private:
  std::span<char> bytes_;
  Header header_{};
  std::vector<Section> sections_;
};

// By their index, which grows with the version within a family such as GLIBCXX.
std::map<uint64_t, std::string_view> names_of_defined_versions(const EditedFile& file) {
  const Section table = file.section(sht::verdef);
  std::map<uint64_t, std::string_view> names;
  uint64_t at = table.offset;
  for (uint64_t i = 0; i < table.info; ++i) {
    const auto definition = file.get<Verdef>(at);
    names[definition.index] = file.name_in(table, decode_uint(slice(file.view(), at + definition.aux, 4, "a version")));
    at += definition.next;
  }
  return names;
}

void import_or_hide_in_object(std::span<char> object, const SymbolNames& imported) {
  EditedFile file(object);
  const Section table = file.section(sht::symtab);
  file.edit_each<SymbolEntry>(table, [&](SymbolEntry& symbol, uint64_t /*index*/) {
    if (symbol.shndx == 0 || binding_of(symbol) == stb_local) return;
    if ((symbol.other & visibility_mask) == stv_default && imported.contains(file.name_in(table, symbol.name))) {
      symbol.shndx = symbol.value = symbol.size = 0;
      make_global(symbol);
    } else {
      symbol.other = (symbol.other & ~visibility_mask) | stv_hidden;
    }
  });
}

}  // namespace

SymbolNames limit_symbol_versions(std::string& library, const std::function<bool(std::string_view)>& allows) {
  EditedFile file(library);
  const auto versions = names_of_defined_versions(file);
  const Section table = file.section(sht::dynsym);
  const Section indexes = file.section(sht::versym);
  if (indexes.size == 0) throw Error("it has no symbol versions");
  // For each name, the version that it gets and where that is stored.
  std::map<std::string, std::pair<uint64_t, uint64_t>> newest;
  file.edit_each<SymbolEntry>(table, [&](const SymbolEntry& symbol, uint64_t index) {
    const uint64_t at = indexes.offset + 2 * index;
    const uint64_t version = decode_uint(slice(file.view(), at, 2, "a symbol's version")) & version_index_mask;
    if (symbol.shndx == 0 || symbol.shndx >= first_reserved_section || version < 2) return;
    file.put(at, encode_uint(version | (version_index_mask + 1), 2));
    if (!allows(value_or(versions, version))) return;
    auto& best = newest[std::string(file.name_in(table, symbol.name))];
    best = std::max(best, std::pair(version, at));
  });
  SymbolNames names;
  for (const auto& [name, best] : newest) {
    file.put(best.second, encode_uint(best.first, 2));
    names.insert(name);
  }
  return names;
}

void import_or_hide_symbols(std::string& archive, const SymbolNames& imported) {
  constexpr std::string_view start = "!<arch>\n";
  constexpr uint64_t header_size = 60, size_field = 48;
  if (!archive.starts_with(start)) throw Error("it is not a static library");
  for (uint64_t at = start.size(); at < archive.size();) {
    const auto size = parse_unsigned(trim(slice(archive, at + size_field, 10, "a member's size")));
    if (!size) throw Error("a member has no size");
    at += header_size;
    if (slice(archive, at, *size, "a member").starts_with(magic)) {
      import_or_hide_in_object({archive.data() + at, *size}, imported);
    }
    at = align_up(at + *size, 2);
  }
}

void demote_unique_symbols(std::string& library) {
  EditedFile file(library);
  file.edit_each<SymbolEntry>(file.section(sht::dynsym), [](SymbolEntry& symbol, uint64_t /*index*/) {
    if (binding_of(symbol) == stb_gnu_unique) make_global(symbol);
  });
}

void turn_rpath_into_runpath(std::string& program) {
  EditedFile file(program);
  file.edit_each<DynamicEntry>(file.section(sht::dynamic), [](DynamicEntry& entry, uint64_t /*index*/) {
    if (entry.tag == dt::rpath) entry.tag = dt::runpath;
  });
}

// The kernel reads the name at its offset in the file, so it need not be in a loaded segment.
void set_interpreter(std::string& program, const std::string& loader) {
  const uint64_t name_at = program.size();
  program += loader + '\0';
  EditedFile file(program);
  for (uint64_t i = 0; i < file.header().phnum; ++i) {
    const uint64_t at = file.header().phoff + i * file.header().phentsize;
    auto segment = file.get<Segment>(at);
    if (segment.type != pt::interp) continue;
    segment.offset = name_at;
    segment.filesz = loader.size() + 1;
    return file.put(at, Codec().encode(segment));
  }
  throw Error("it is not a dynamically linked program");
}

}  // namespace wheelyard::binary::elf
