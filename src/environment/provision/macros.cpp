#include "environment/provision/macros.hpp"

#include <fmt/core.h>

#include <string>

#include "base/io/hash.hpp"
#include "base/os/platform.hpp"

namespace wheelyard::environment {
namespace {

void extend_variable(Variables& variables, const std::string& name, char separator, const std::string& addition) {
  std::string& value = variables[name];
  value += (value.empty() ? "" : std::string(1, separator)) + addition;
}

}  // namespace

fs::path define_macros(const Variables& macros, const fs::path& folder, Variables& variables) {
  // GCC has no variable for flags, but on Linux it includes <stdc-predef.h> before every source. nvcc preprocesses
  // with the host's compiler.
  std::string text = "#pragma GCC system_header\n";
  for (const auto& [name, value] : macros) {
    variables[name] = value;
    text += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", name, value);
    // For Clang, '#' keeps it quiet, and '^' puts a flag before the build's own.
    variables.try_emplace("CCC_OVERRIDE_OPTIONS", "#");
    extend_variable(variables, "CCC_OVERRIDE_OPTIONS", ' ', fmt::format("^-D{}={}", name, value));
    if (on_windows) extend_variable(variables, "CL", ' ', fmt::format("/D{}#{}", name, value));
  }
  text += "#if __has_include_next(<stdc-predef.h>)\n#include_next <stdc-predef.h>\n#endif\n";
  // Compiler caches know CPATH, and not the other variables. So the folder's name changes with the macros.
  fs::path header = folder / ("macros-" + sha256_hex(text).substr(0, 12)) / "stdc-predef.h";
  // A new time would make an incremental build compile everything.
  if (try_read_file(header) != text) write_file_atomic(header, text);
  extend_variable(variables, "CPATH", list_separator, header.parent_path().string());
  return header;
}

}  // namespace wheelyard::environment
