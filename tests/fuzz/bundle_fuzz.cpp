// HIP's bundles, plain and compressed.

#include "device_fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return wheelyard::binary::device::fuzz_section(".hip_fatbin", data, size);
}
