#pragma once

// Reads a Mach-O file's architectures, install names, search paths, imports and exports.

#include "binary/binary.hpp"

namespace wheelyard::binary::macho {

Binary read(const ByteSource& source, Exports exports);

}  // namespace wheelyard::binary::macho
