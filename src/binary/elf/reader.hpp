#pragma once

// Reads an ELF file's platform, needed libraries, search paths, symbol versions and dynamic symbols.

#include "binary/binary.hpp"

namespace wheelyard::binary::elf {

Binary read(const ByteSource& source, Exports exports);

}  // namespace wheelyard::binary::elf
