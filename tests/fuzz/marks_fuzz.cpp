// Any bytes can be searched for marks, and what is found is in them.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "binary/binding_marks.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  const std::string bytes(data, data + size);
  binary::BindingMarks marks = binary::read_binding_marks(MemorySource(bytes));
  marks.pybind11_abis.merge(marks.nanobind_abis);
  marks.pybind11_abis.insert(marks.oldest_numpy.value_or(""));
  for (const std::string& text : marks.pybind11_abis) {
    if (bytes.find(text) == std::string::npos) std::abort();
  }
  return 0;
}
