// Any text can be searched for imports.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "packaging/python_source.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using wheelyard::packaging::PythonSource;
  const std::string text(data, data + size);
  if (PythonSource::parse(text, "a.b").imports.size() > size) std::abort();
  if (PythonSource::words_near_imports(text).contains("")) std::abort();
  return 0;
}
