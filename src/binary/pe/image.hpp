#pragma once

// The layout of a PE file: its headers, its sections and the tables that name other DLLs.

#include <optional>
#include <vector>

#include "binary/paged_reader.hpp"

namespace wheelyard::binary::pe {

inline constexpr unsigned machine_x86 = 0x14c;
inline constexpr unsigned machine_amd64 = 0x8664;
inline constexpr unsigned machine_arm64 = 0xaa64;

inline constexpr uint64_t section_header_size = 40;
inline constexpr uint32_t section_data = 0x40;
inline constexpr uint32_t section_discardable = 0x02000000;
inline constexpr uint32_t section_shared = 0x10000000;
inline constexpr uint32_t section_executable = 0x20000000;
inline constexpr uint32_t section_readable = 0x40000000;

inline constexpr uint16_t dll_force_integrity = 0x80;

enum class Table {
  exports = 0,
  imports = 1,
  resources = 2,
  exceptions = 3,
  certificates = 4,  // its `address` is a file offset, unlike the others'
  debug = 6,
  load_config = 10,
  bound_imports = 11,
  delay_imports = 13,
  clr = 14,
};

struct Directory {
  uint64_t entry = 0;  // the file offset of this entry of the directory
  uint64_t address = 0;
  uint64_t size = 0;
};

struct Section {
  uint64_t header = 0;  // its offset
  uint64_t virtual_size = 0;
  uint64_t address = 0;
  uint64_t raw_size = 0;
  uint64_t raw_offset = 0;
  uint32_t flags = 0;

  uint64_t memory_size() const { return virtual_size != 0 ? virtual_size : raw_size; }
};

// One entry of the import table or of the delay-load table.
struct Descriptor {
  std::string name;
  uint64_t offset = 0;
  bool delayed = false;
  uint64_t address_base = 0;  // old delay-load entries add the image's base to each address
  uint64_t lookup = 0;        // the address of its list of symbols
  bool bound = false;

  uint64_t name_field() const { return offset + (delayed ? 4 : 12); }
};

// Addresses are relative to the image's base.
class Image {
 public:
  explicit Image(const ByteSource& source);

  Directory directory(Table table) const;
  const Section* section_at(uint64_t address) const;
  // Throws unless the file holds `length` bytes for that address.
  uint64_t offset_of(uint64_t address, uint64_t length, std::string_view field) const;
  std::string read_at(uint64_t address, uint64_t length, std::string_view field);
  std::string text_at(uint64_t address, std::string_view field);

  std::vector<Descriptor> descriptors();
  // The offset of a field of the load configuration, if it is long enough to have it.
  std::optional<uint64_t> load_config_field(uint64_t offset, uint64_t width);
  // The offset of DependentLoadFlags, unless they are absent or zero.
  std::optional<uint64_t> load_flags();
  uint64_t section_table_end() const { return section_table + sections.size() * section_header_size; }

  PagedReader file;
  uint64_t coff_header = 0;
  uint64_t optional_header = 0;
  uint64_t section_table = 0;
  unsigned machine = 0;
  bool is_64_bit = false;  // PE32+
  bool is_dll = false;
  uint16_t flags = 0;      // Characteristics
  uint16_t dll_flags = 0;  // DllCharacteristics
  uint64_t symbol_table = 0;
  uint64_t base = 0;
  uint64_t section_alignment = 0;
  uint64_t file_alignment = 0;
  uint64_t image_size = 0;
  uint64_t headers_size = 0;
  uint64_t checksum = 0;
  std::vector<Section> sections;

 private:
  // The offsets at which the file's bytes for an address start and end.
  std::pair<uint64_t, uint64_t> extent(uint64_t address, std::string_view field) const;

  std::vector<Directory> directories_;
};

}  // namespace wheelyard::binary::pe
