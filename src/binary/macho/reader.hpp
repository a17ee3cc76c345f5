#pragma once

#include "binary/binary.hpp"

namespace wheelyard::binary::macho {

Binary read(const ByteSource& source, Exports exports);

}  // namespace wheelyard::binary::macho
