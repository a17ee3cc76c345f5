#pragma once

// Reading a PE file, and renaming the DLLs that it imports.
//
// An import descriptor holds the address of its DLL's name, so the new name can go anywhere in the image. It goes in
// the zeros that pad a data section, or else in a new section after the last. Nothing moves in memory. In the file,
// data after the last section may move, and the few fields that hold file offsets are updated.

#include "binary/binary.hpp"
#include "binary/making.hpp"

namespace wheelyard::binary::pe {

Binary read(const ByteSource& source, Exports exports, Code code = Code::skip);
// Removes an Authenticode signature, which the edit makes invalid. Recomputes the checksum if the file has one.
Patched patch(const ByteSource& source, const Changes& changes);
// The 16-bit words of the file, added with their carries, plus its length. The field itself must be zero.
uint32_t checksum_of(const ByteSource& source);

}  // namespace wheelyard::binary::pe
