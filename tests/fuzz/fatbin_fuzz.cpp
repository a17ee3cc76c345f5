// CUDA's fatbins: plain, LZ4 and zstd.

#include "device_fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return wheelyard::binary::device::fuzz_section(".nv_fatbin", data, size);
}
