// SYCL's images: SPIR-V and archives, plain and compressed.

#include "device_fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return wheelyard::binary::device::fuzz_section("__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen", data, size);
}
