#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "binary/code_survey.hpp"
#include "binary/macho/image.hpp"
#include "binary/macho/load_terms.hpp"
#include "binary/macho/macho.hpp"
#include "binary/paged_reader.hpp"

namespace wheelyard::binary::macho {
namespace {

Platform platform_of(const Image& image) {
  constexpr uint32_t subtype_arm64e = 2;
  constexpr uint32_t subtype_haswell = 8;
  constexpr uint64_t platform_macos = 1;
  Platform platform{.bits = image.is_64_bit ? 64U : 32U, .machine = image.cpu, .format = Format::macho};
  if (image.cpu == cpu_x86) platform.arch = "i386";
  if (image.cpu == cpu_x86_64) platform.arch = image.subtype == subtype_haswell ? "x86_64h" : "x86_64";
  if (image.cpu == cpu_arm64) platform.arch = image.subtype == subtype_arm64e ? "arm64e" : "arm64";
  if (platform.arch.empty()) platform.arch_fault = fmt::format("no wheel tag covers CPU type {:#x}", image.cpu);
  for (const Command& command : image.commands) {
    if (command.kind() == lc_version_min_macosx) platform.min_macos = command.field(8);
    if (command.kind() == lc_build_version && command.field(8) == platform_macos)
      platform.min_macos = command.field(12);
  }
  return platform;
}

// Newer linkers may write a dylib_use_command, in which flags mark a library as weak (1) or re-exported (2).
uint64_t use_flags(const Command& command) {
  constexpr uint64_t marker = 0x1a741800;
  return command.field(8) == 28 && command.field(12) == marker ? command.field(24) : 0;
}

void read_paths(const Image& image, Binary& binary) {
  for (const Command& command : image.commands) {
    if (command.kind() == lc_id_dylib) binary.soname = command.path();
    if (command.kind() == lc_rpath) binary.run_paths.push_back(command.path());
    if (!command.loads_library()) continue;
    const std::string path = command.path();
    const bool weak = command.kind() == lc_load_weak_dylib || (use_flags(command) & 1) != 0;
    binary.needed.push_back(path);
    binary.versions.push_back({"", path, weak});
    if (weak) binary.optional_needs.push_back(path);
    if (command.kind() == lc_reexport_dylib || (use_flags(command) & 2) != 0) binary.reexported.push_back(path);
  }
}

std::string without_underscore(const std::string& name) {
  return name.substr(name.starts_with('_') ? 1 : 0);
}

Symbol::Kind kind_at(const Image& image, uint64_t address) {
  const auto holds = [&](const auto& range) { return address - range.first < range.second; };
  return std::ranges::any_of(image.code, holds) ? Symbol::Kind::function : Symbol::Kind::data;
}

uint64_t take_leb128(ByteCursor& cursor) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = cursor.u8();
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw Error("a number in the export trie is too long");
}

// Each node has the details of the symbol that ends there, if one does, and then edges labelled with more of a name.
void read_trie(const Image& image, std::string_view trie, std::string_view prefix, PagedReader& file, Binary& binary) {
  constexpr uint64_t flag_weak = 4;
  constexpr uint64_t flag_reexport = 8;
  constexpr std::string_view what = "the export trie";
  const Segment* text = image.segment("__TEXT");
  std::vector<bool> seen(trie.size());
  std::vector<std::pair<uint64_t, std::string>> pending = {{0, ""}};
  while (!pending.empty()) {
    const auto [offset, name] = std::move(pending.back());
    pending.pop_back();
    check_range(offset, 1, trie.size(), "a node of the export trie");
    if (seen[offset]) throw Error(fmt::format("the export trie reaches its node {:#x} twice", offset));
    seen[offset] = true;
    const std::string_view node = trie.substr(offset);
    ByteCursor cursor(node, what);
    ByteCursor details(cursor.take(take_leb128(cursor)), what);
    if (details.remaining() > 0 && name.starts_with(prefix)) {
      const uint64_t flags = take_leb128(details);
      Symbol symbol{.name = without_underscore(name), .weak = (flags & flag_weak) != 0};
      if ((flags & flag_reexport) == 0 && text) symbol.kind = kind_at(image, text->address + take_leb128(details));
      binary.exports.push_back(std::move(symbol));
    }
    for (unsigned edges = cursor.u8(); edges > 0; --edges) {
      const std::string_view label = c_string_at(node, cursor.offset(), what);
      cursor.take(label.size() + 1);
      std::string longer = name + std::string(label);
      file.count_output(longer.size() / 4 + 1, what);
      const uint64_t child = take_leb128(cursor);
      if (longer.starts_with(prefix) || prefix.starts_with(longer)) pending.emplace_back(child, std::move(longer));
    }
  }
}

struct TableEntry {
  std::string name;
  uint64_t description = 0;
  uint64_t value = 0;
};

// The entries of the symbol table whose first index and count are at this offset of LC_DYSYMTAB.
std::vector<TableEntry> table_entries(const Image& image, uint64_t range, PagedReader& file) {
  const Command* table = image.find(lc_symtab);
  const Command* ranges = image.find(lc_dysymtab);
  if (table == nullptr || ranges == nullptr) return {};
  const uint64_t size = 8 + image.word();
  const std::string bytes =
      file.read(table->field(8) + ranges->field(range) * size, ranges->field(range + 4) * size, "the symbol table");
  const uint64_t strings = table->field(16);
  std::vector<TableEntry> entries;
  for (ByteCursor cursor(bytes, "a symbol"); cursor.remaining() > 0;) {
    std::string name = file.text(strings + cursor.u32(), strings + table->field(20), "a symbol's name");
    cursor.take(2);
    entries.push_back({without_underscore(name), cursor.u16(), cursor.uint(image.word())});
  }
  return entries;
}

void read_exports(const Image& image, const ByteSource& source, Exports which, PagedReader& file, Binary& binary) {
  const std::string_view prefix = which == Exports::all ? "" : "_Py";
  for (const Command& command : image.commands) {
    const bool in_info = command.kind() == lc_dyld_info || command.kind() == lc_dyld_info_only;
    if (!in_info && command.kind() != lc_dyld_exports_trie) continue;
    const uint64_t at = in_info ? 40 : 8;
    const std::string trie = source.read(command.field(at), command.field(at + 4), "the export trie");
    if (!trie.empty()) read_trie(image, trie, prefix, file, binary);
    return;
  }
  for (TableEntry& entry : table_entries(image, 16, file)) {
    if (("_" + entry.name).starts_with(prefix))
      binary.exports.push_back({std::move(entry.name), -1, kind_at(image, entry.value)});
  }
}

// An import with no library is looked up in the whole process, as the symbols of Python are.
void read_imports(const Image& image, PagedReader& file, Binary& binary) {
  constexpr uint32_t two_level = 0x80;
  constexpr uint64_t weak_reference = 0x40;
  constexpr uint64_t first_special_ordinal = 0xfe;
  for (TableEntry& entry : table_entries(image, 24, file)) {
    const uint64_t ordinal = (image.flags & two_level) != 0 ? entry.description >> 8 : 0;
    const bool named = ordinal > 0 && ordinal < first_special_ordinal && ordinal <= binary.needed.size();
    binary.imports.push_back({.name = std::move(entry.name),
                              .version = named ? static_cast<int>(ordinal - 1) : -1,
                              .weak = (entry.description & weak_reference) != 0});
  }
}

Binary read_slice(const ByteSource& whole, const Slice& slice, Exports exports, Code code) {
  const SliceSource source(whole, slice.offset, slice.size);
  const std::optional<Image> image = Image::parse(source);
  if (!image) return {{.arch_fault = "it holds no code that a current Mac loads", .format = Format::macho}};
  Binary binary{platform_of(*image)};
  if (binary.platform.arch.empty() || !image->loadable()) return binary;
  binary.loadable = binary.dynamic = true;
  binary.program = image->type == file_program;
  read_paths(*image, binary);
  binary.terms = load_terms(*image, slice);
  PagedReader file(source);
  read_exports(*image, source, exports, file, binary);
  if (exports == Exports::all) read_imports(*image, file, binary);
  if (const Segment* text = image->segment("__TEXT"); text != nullptr && code == Code::inspect) {
    const auto ranges = mapped(image->code, [&](const auto& range) {
      return CodeRange{range.first - text->address + text->offset, range.second};
    });
    binary.making = std::make_shared<Making>(Making{survey_code(source, ranges, binary.platform.arch)});
  }
  return binary;
}

void add_missing(const Strings& more, Strings& list) {
  std::set<std::string> present(list.begin(), list.end());
  for (const std::string& name : more) {
    if (present.insert(name).second) list.push_back(name);
  }
}

// Imports are left to the slices, whose lists of libraries they refer to.
Binary union_of(std::vector<Binary> slices) {
  const auto first = std::ranges::find_if(slices, &Binary::loadable);
  const Binary& model = first == slices.end() ? slices.front() : *first;
  Binary whole{.platform = model.platform,
               .loadable = model.loadable,
               .dynamic = model.dynamic,
               .soname = model.soname,
               .program = model.program};
  std::set<std::string_view> exported;
  for (const Binary& slice : slices) {
    add_missing(slice.needed, whole.needed);
    add_missing(slice.optional_needs, whole.optional_needs);
    add_missing(slice.reexported, whole.reexported);
    add_missing(slice.run_paths, whole.run_paths);
    for (const Symbol& symbol : slice.exports) {
      if (exported.insert(symbol.name).second) whole.exports.push_back(symbol);
    }
  }
  whole.slices = std::move(slices);
  return whole;
}

}  // namespace

Binary read(const ByteSource& source, Exports exports, Code code) {
  std::vector<Binary> slices;
  for (const Slice& slice : slices_of(source)) {
    slices.push_back(read_slice(source, slice, exports, code));
  }
  return slices.size() == 1 ? std::move(slices.front()) : union_of(std::move(slices));
}

}  // namespace wheelyard::binary::macho
