// Any text can be searched for imports.

#include <cstdint>
#include <cstdlib>

#include "packaging/python_source.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto source = wheelyard::packaging::PythonSource::parse(std::string(data, data + size), "a.b");
  if (source.imports.size() > size) std::abort();
  return 0;
}
