#pragma once

// Takes entries out of one fatbin or HIP bundle, within the bytes that it has.

#include <vector>

#include "base/patch.hpp"
#include "binary/device/expand.hpp"

namespace wheelyard::binary::device {

// `kept` has a flag for each of the container's entries. Throws, with the reason, if the container cannot be changed
// safely.
Patch drop_entries(const ByteSource& file, const Container& container, const std::vector<bool>& kept, Budget& budget);

}  // namespace wheelyard::binary::device
