#pragma once

// Renaming the DLLs that a PE file imports.
//
// A descriptor holds the address of its DLL's name, so only that address changes and the new name can go anywhere in
// the image. It goes in the zeros that pad a data section, or else in a new section after the last. Nothing moves in
// memory. In the file, the bytes after the last section stay after it, and the few fields that hold file offsets follow
// what they point at.

#include "binary/binary.hpp"

namespace wheelyard::binary::pe {

// An Authenticode signature is removed, since the edit voids it, and a checksum that was set is set anew.
Patched patch(const ByteSource& source, const Changes& changes);

}  // namespace wheelyard::binary::pe
