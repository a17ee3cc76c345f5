#pragma once

#include "binary/binary.hpp"

namespace wheelyard::binary::pe {

Binary read(const ByteSource& source, Exports exports);

}  // namespace wheelyard::binary::pe
