// Any text can be read as a header of PyTorch's stable ABI, and no function is older than that ABI.

#include <cstdlib>

#include "audit/torch/stable_headers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard::audit;
  StableFunctions functions;
  add_stable_functions(std::string(data, data + size), functions);
  for (const auto& [name, since] : functions) {
    if (since < TorchRelease(2, 9)) std::abort();
  }
  return 0;
}
