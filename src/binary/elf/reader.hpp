#pragma once

#include "binary/binary.hpp"
#include "binary/elf/format.hpp"

namespace wheelyard::binary::elf {

Binary read(const ByteSource& source, Exports exports);

}  // namespace wheelyard::binary::elf
