#include "binary/pe/image.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"

namespace wheelyard::binary::pe {

Image::Image(const ByteSource& source) : file(source) {
  const uint64_t signature = file.uint(0x3c, 4, "e_lfanew");
  if (file.read(signature, 4, "the PE signature") != std::string_view("PE\0\0", 4)) {
    throw Error(fmt::format("there is no PE signature at offset {:#x}", signature));
  }
  coff_header = signature + 4;
  optional_header = coff_header + 20;
  machine = file.uint(coff_header, 2, "Machine");
  symbol_table = file.uint(coff_header + 8, 4, "PointerToSymbolTable");
  section_table = optional_header + file.uint(coff_header + 16, 2, "SizeOfOptionalHeader");
  flags = file.uint(coff_header + 18, 2, "Characteristics");
  is_dll = (flags & 0x2000) != 0;

  const uint64_t magic = file.uint(optional_header, 2, "the optional header's magic");
  if (magic != 0x10b && magic != 0x20b) throw Error(fmt::format("the optional header's magic is {:#x}", magic));
  is_64_bit = magic == 0x20b;
  base = is_64_bit ? file.uint(optional_header + 24, 8, "ImageBase") : file.uint(optional_header + 28, 4, "ImageBase");
  section_alignment = file.uint(optional_header + 32, 4, "SectionAlignment");
  file_alignment = file.uint(optional_header + 36, 4, "FileAlignment");
  image_size = file.uint(optional_header + 56, 4, "SizeOfImage");
  headers_size = file.uint(optional_header + 60, 4, "SizeOfHeaders");
  checksum = file.uint(optional_header + 64, 4, "CheckSum");
  dll_flags = file.uint(optional_header + 70, 2, "DllCharacteristics");
  if (!std::has_single_bit(section_alignment) || !std::has_single_bit(file_alignment) || file_alignment > 0x10000) {
    throw Error(
        fmt::format("SectionAlignment {:#x} or FileAlignment {:#x} is not valid", section_alignment, file_alignment));
  }
  check_range(0, headers_size, file.size(), "SizeOfHeaders");

  const uint64_t first = optional_header + (is_64_bit ? 112 : 96);
  const uint64_t count = std::min<uint64_t>(file.uint(first - 4, 4, "NumberOfRvaAndSizes"), 16);
  check_range(first, count * 8, section_table, "the data directories");
  for (uint64_t entry = first; entry < first + count * 8; entry += 8) {
    directories_.push_back({entry, file.uint(entry, 4, "a directory"), file.uint(entry + 4, 4, "a directory")});
  }

  uint64_t free_from = 0;
  for (uint64_t left = file.uint(coff_header + 2, 2, "NumberOfSections"); left > 0; --left) {
    const std::string header = file.read(section_table_end(), section_header_size, "a section header");
    const auto field = [&](size_t at) { return static_cast<uint32_t>(decode_uint(header.substr(at, 4))); };
    const Section section{section_table_end(), field(8), field(12), field(16), field(20), field(36)};
    if (section.raw_size > 0) check_range(section.raw_offset, section.raw_size, file.size(), "a section's data");
    if (section.address < free_from) {
      throw Error(fmt::format("the section at offset {:#x} overlaps the one before it in memory", section.header));
    }
    free_from = section.address + section.memory_size();
    sections.push_back(section);
  }
}

Directory Image::directory(Table table) const {
  const auto index = static_cast<size_t>(table);
  return index < directories_.size() ? directories_[index] : Directory{};
}

const Section* Image::section_at(uint64_t address) const {
  const auto next = std::ranges::upper_bound(sections, address, {}, &Section::address);
  if (next == sections.begin()) return nullptr;
  const Section& section = *(next - 1);
  return address - section.address < align_up(section.memory_size(), section_alignment) ? &section : nullptr;
}

std::pair<uint64_t, uint64_t> Image::extent(uint64_t address, std::string_view field) const {
  const Section* section = section_at(address);
  if (section != nullptr && address - section->address < section->raw_size) {
    return {section->raw_offset + (address - section->address), section->raw_offset + section->raw_size};
  }
  if (section == nullptr && address < headers_size) return {address, headers_size};
  throw Error(fmt::format("{} is at address {:#x}, which the file does not hold", field, address));
}

uint64_t Image::offset_of(uint64_t address, uint64_t length, std::string_view field) const {
  const auto [start, end] = extent(address, field);
  check_range(start, length, end, field);
  return start;
}

std::string Image::read_at(uint64_t address, uint64_t length, std::string_view field) {
  return length == 0 ? "" : file.read(offset_of(address, length, field), length, field);
}

std::string Image::text_at(uint64_t address, std::string_view field) {
  const auto [start, end] = extent(address, field);
  return file.text(start, end, field);
}

// The loader goes by each table's terminator, not by its size.
std::vector<Descriptor> Image::descriptors() {
  constexpr size_t max_descriptors = 4096;
  std::vector<Descriptor> found;
  for (const bool delayed : {false, true}) {
    const uint64_t size = delayed ? 32 : 20;
    const char* what = delayed ? "a delay-load descriptor" : "an import descriptor";
    const Directory table = directory(delayed ? Table::delay_imports : Table::imports);
    for (uint64_t address = table.address; address != 0; address += size) {
      // GNU ld leaves the terminator out of the delay-load table.
      if (delayed && address - table.address + size > table.size) break;
      Descriptor entry{.offset = offset_of(address, size, what), .delayed = delayed};
      const auto field = [&](uint64_t at) { return file.uint(entry.offset + at, 4, what); };
      const uint64_t name = field(entry.name_field() - entry.offset);
      if (name == 0 || (!delayed && field(16) == 0)) break;
      if (found.size() == max_descriptors) throw Error(fmt::format("it imports from over {} DLLs", max_descriptors));
      entry.address_base = delayed && !is_64_bit && (field(0) & 1) == 0 ? base : 0;
      entry.name = text_at(name - entry.address_base, "the name of an imported DLL");
      entry.lookup = (delayed || field(0) == 0 ? field(16) : field(0)) - entry.address_base;
      entry.bound = !delayed && field(4) != 0;
      found.push_back(std::move(entry));
    }
  }
  return found;
}

std::optional<uint64_t> Image::load_config_field(uint64_t offset, uint64_t width) {
  constexpr std::string_view what = "the load configuration";
  const uint64_t address = directory(Table::load_config).address;
  if (address == 0 || decode_uint(read_at(address, 4, what)) < offset + width) return std::nullopt;
  return offset_of(address + offset, width, what);
}

std::optional<uint64_t> Image::load_flags() {
  const auto field = load_config_field(is_64_bit ? 78 : 54, 2);
  return field && file.uint(*field, 2, "DependentLoadFlags") != 0 ? field : std::nullopt;
}

}  // namespace wheelyard::binary::pe
