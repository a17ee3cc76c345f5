#pragma once

// Reads a PE file's machine, imported DLLs, imports and exports.

#include "binary/binary.hpp"

namespace wheelyard::binary::pe {

Binary read(const ByteSource& source, Exports exports);

}  // namespace wheelyard::binary::pe
