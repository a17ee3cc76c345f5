#pragma once

// Reads SYCL's images: SPIR-V, which the driver compiles, and archives of code for named Intel GPUs.

#include "binary/device/expand.hpp"
#include "binary/device/sections.hpp"

namespace wheelyard::binary::device {

// Adds the section's images to the container, as one entry for each target. Throws at one that it does not know.
void read_sycl_images(const ByteSource& source, const NamedSection& section, Container& container, Budget& budget);

}  // namespace wheelyard::binary::device
