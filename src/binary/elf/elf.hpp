#pragma once

// Reading an ELF file, and changing its names without moving any of its code or data.
//
// New names are appended to a copy of the string table. Old names are never overwritten, because a symbol's name may
// share their last bytes. The copy, and the dynamic section if it has to grow, go at the end of the file: see
// "tail.hpp".

#include "binary/binary.hpp"
#include "binary/making.hpp"

namespace wheelyard::binary::elf {

Binary read(const ByteSource& source, Exports exports, Code code = Code::skip);
Patched patch(const ByteSource& source, const Changes& changes);

// The names like "liba.so.1" among the strings in its data, sorted. One that ends in a dot lacks its version, and
// "*" stands for a part that is filled in at run time.
Strings named_libraries(const ByteSource& source);
// Why the output of a strip program would not load as its input does. Empty if it would.
std::string strip_damage(const ByteSource& original, const ByteSource& stripped);

}  // namespace wheelyard::binary::elf
