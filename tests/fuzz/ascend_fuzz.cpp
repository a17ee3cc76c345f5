// A section of Ascend's kernels.

#include "device_fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return wheelyard::binary::device::fuzz_section(".ascend.kernel.ascend910b1.ops", data, size);
}
