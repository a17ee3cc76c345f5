// Any text can be read as INI, and what was read can be written and read back.

#include <cstdint>
#include <cstdlib>

#include "packaging/ini.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  if (size > 3000) return 0;  // a longer text may be refused for passing a limit
  const std::string text(data, data + size);
  const packaging::IniFile sections = packaging::parse_ini(text);
  std::string written;
  for (const auto& [name, options] : sections) {
    written += "[" + name + "]\n";
    for (const auto& [key, value] : options) written += key + "=" + replace_all(value, "\n", "\n ") + "\n";
  }
  if (packaging::parse_ini(written) != sections) std::abort();
  return 0;
}
