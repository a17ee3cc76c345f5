// Whole files with device code: the sections of ELF and PE, the wrappers of -rdc, and bare objects.

#include "device_fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return wheelyard::binary::device::fuzz_file({data, data + size});
}
