#pragma once

// Reads or edits a binary of any format: its first bytes decide whether the ELF, PE or Mach-O code gets it.

#include "binary/binary.hpp"
#include "binary/making.hpp"

namespace wheelyard::binary {

// Whether the content starts like a file of that format. The first `magic_size` bytes are enough to tell.
constexpr size_t magic_size = 8;
bool has_binary_magic(std::string_view head, Format format = Format::elf);
bool has_binary_magic(const ByteSource& source, Format format = Format::elf);
// These throw an Error that names the field if the binary is malformed. If no wheel tag covers its platform, as for GPU
// code, only `platform` is filled in.
Binary read_binary(const ByteSource& source, Exports exports, Code code = Code::skip);
Patched patch_binary(const ByteSource& source, const Changes& changes);

}  // namespace wheelyard::binary
