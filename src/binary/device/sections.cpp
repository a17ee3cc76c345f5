#include "binary/device/sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "binary/device/expand.hpp"
#include "binary/elf/image.hpp"
#include "binary/paged_reader.hpp"
#include "binary/pe/image.hpp"

namespace wheelyard::binary::device {
namespace {

// elf::Image reads the sections only of what a loader takes, and device code is often an object file.
std::vector<elf::Section> section_table_of(const ByteSource& source, const elf::Identity& identity) {
  constexpr std::string_view what = "the section header table";
  constexpr uint64_t max_count = 1 << 18;
  if (identity.header.shoff == 0) return {};
  const uint64_t width = identity.codec.size<elf::Section>();
  uint64_t count = identity.header.shnum;
  if (count == 0)
    count = identity.codec.decode<elf::Section>(source.read(identity.header.shoff, width, what), 0, what).size;
  if (count > max_count) throw Error(fmt::format("it declares {} sections; the limit is {}", count, max_count));
  const std::string bytes = source.read(identity.header.shoff, count * width, what);
  std::vector<elf::Section> table;
  table.reserve(count);
  for (uint64_t i = 0; i < count; ++i) table.push_back(identity.codec.decode<elf::Section>(bytes, i * width, what));
  return table;
}

std::vector<NamedSection> named_elf_sections(const ByteSource& source) {
  constexpr uint64_t index_is_elsewhere = 0xffff;
  const elf::Identity identity = elf::read_identity(source);
  const std::vector<elf::Section> table = section_table_of(source, identity);
  if (table.empty()) return {};
  const uint64_t index = identity.header.shstrndx == index_is_elsewhere ? table[0].link : identity.header.shstrndx;
  if (index == 0 || index >= table.size()) return {};
  PagedReader file(source);
  const elf::Section& names = table[index];
  std::vector<NamedSection> sections;
  for (const elf::Section& section : table) {
    if (section.type == 0 || section.type == elf::sht::nobits) continue;
    const std::string name = file.text(names.offset + section.name, names.offset + names.size, "a section's name");
    sections.push_back({name_at(name, 0), section.offset, section.size, section.addr});
  }
  return sections;
}

std::vector<NamedSection> named_pe_sections(const ByteSource& source) {
  pe::Image image(source);
  std::vector<NamedSection> sections;
  sections.reserve(image.sections.size());
  for (const pe::Section& section : image.sections) {
    sections.push_back({name_at(image.file.read(section.header, 8, "a section's name"), 0), section.raw_offset,
                        std::min(section.raw_size, section.memory_size()), image.base + section.address});
  }
  return sections;
}

}  // namespace

std::vector<NamedSection> read_named_sections(const ByteSource& source) {
  return source.read(0, 2, "its start") == "MZ" ? named_pe_sections(source) : named_elf_sections(source);
}

std::vector<uint64_t> read_pointers(const ByteSource& source, const std::vector<NamedSection>& sections,
                                    const NamedSection& section, const std::vector<uint64_t>& offsets) {
  PagedReader file(source);
  std::vector<uint64_t> pointers;
  std::map<uint64_t, size_t> unset;
  for (const uint64_t offset : offsets) {
    pointers.push_back(file.uint(section.offset + offset, 8, "a pointer"));
    if (pointers.back() == 0) unset[section.address + offset] = pointers.size() - 1;
  }
  // lld leaves a pointer 0, and puts its value only in the relocation: an address, a type and an addend.
  const auto table = std::ranges::find(sections, ".rela.dyn", &NamedSection::name);
  if (table == sections.end()) return pointers;
  for (uint64_t at = 0; !unset.empty() && at + 24 <= table->size; at += 24) {
    const auto found = unset.extract(file.uint(table->offset + at, 8, "a relocation"));
    if (found) pointers[found.mapped()] = file.uint(table->offset + at + 16, 8, "a relocation");
  }
  return pointers;
}

std::string first_function(std::string_view elf_file, unsigned other_bits) {
  constexpr uint64_t function_type = 2;
  const MemorySource source{std::string(elf_file)};
  const elf::Identity identity = elf::read_identity(source);
  const std::vector<elf::Section> table = section_table_of(source, identity);
  const auto symbols = std::ranges::find(table, elf::sht::symtab, &elf::Section::type);
  if (symbols == table.end() || symbols->link >= table.size()) return "";
  const std::string_view bytes = slice(elf_file, symbols->offset, symbols->size, "the symbol table");
  const std::string_view names = slice(elf_file, table[symbols->link].offset, table[symbols->link].size, "its names");
  const uint64_t width = identity.codec.size<elf::SymbolEntry>();
  for (uint64_t at = 0; at + width <= bytes.size(); at += width) {
    const auto symbol = identity.codec.decode<elf::SymbolEntry>(bytes, at, "a symbol");
    if ((symbol.info & 0xf) == function_type && symbol.shndx != 0 && (symbol.other & other_bits) == other_bits) {
      return name_at(names, symbol.name);
    }
  }
  return "";
}

}  // namespace wheelyard::binary::device
