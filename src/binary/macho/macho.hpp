#pragma once

// Reading a Mach-O file, and changing its install names and search paths.
//
// Both are in the load commands. The code after the commands cannot move, so they can only grow into the padding that
// the linker left. A slice that was signed, or is for arm64, then gets an ad-hoc signature. That changes its size, and
// so may move the later slices of a universal file.

#include "binary/binary.hpp"
#include "binary/making.hpp"

namespace wheelyard::binary::macho {

Binary read(const ByteSource& source, Exports exports, Code code = Code::skip);
Patched patch(const ByteSource& source, const Changes& changes);

}  // namespace wheelyard::binary::macho
