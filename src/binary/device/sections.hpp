#pragma once

// The named sections of an ELF or PE file, which is how device code is found in either.

#include <vector>

#include "base/bytes.hpp"

namespace wheelyard::binary::device {

struct NamedSection {
  std::string name;  // PE keeps its first 8 characters
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t address = 0;  // as a pointer in the file gives it
};

// Those that have content in the file. Throws if the table is damaged.
std::vector<NamedSection> read_named_sections(const ByteSource& source);

// The 64-bit pointers at these offsets of a section, as they are after loading at the file's own base.
std::vector<uint64_t> read_pointers(const ByteSource& source, const std::vector<NamedSection>& sections,
                                    const NamedSection& section, const std::vector<uint64_t>& offsets);

// The name of the first function in an ELF file's symbol table whose st_other has all of these bits, or nothing.
std::string first_function(std::string_view elf_file, unsigned other_bits);

}  // namespace wheelyard::binary::device
