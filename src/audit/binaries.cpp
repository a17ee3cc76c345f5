#include "audit/binaries.hpp"

#include <fmt/core.h>

#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

Members binary_members(const wheel::Contents& contents) {
  return filtered(contents.members, &wheel::Member::binary, [](const wheel::Member& member) { return &member; });
}

int module_python_major(const binary::Binary& binary, std::string_view path) {
  const std::string name = posix::name_of(path);
  const std::string module = name.substr(0, name.find('.'));
  for (const binary::Symbol& symbol : binary.exports) {
    if (symbol.kind != binary::Symbol::Kind::function || !symbol.name.ends_with(module)) continue;
    const std::string_view prefix = std::string_view(symbol.name).substr(0, symbol.name.size() - module.size());
    if (prefix == "PyInit_" || prefix == "PyModExport_") return 3;
    if (prefix == "init" || prefix == "_cffi_pypyinit_") return 2;
  }
  return 0;
}

bool is_module(const std::string& path, const binary::Binary& binary) {
  if (binary.platform.format == binary::Format::pe) return to_lower(path).ends_with(".pyd");
  if (binary.platform.format == binary::Format::macho && !path.ends_with(".so")) return false;
  return module_python_major(binary, path) != 0;
}

bool is_program(const binary::Binary& binary) {
  return binary.program || binary.interpreter;
}

bool needs_executable_stack(const binary::Binary& binary) {
  return binary.executable_stack && !is_program(binary);
}

NotPlatformWheel no_binaries_error(binary::Format format) {
  const char* name = format == binary::Format::elf ? "ELF" : format == binary::Format::pe ? "PE" : "Mach-O";
  return NotPlatformWheel(
      fmt::format("This does not look like a platform wheel, no {} executable or shared library file (including "
                  "compiled Python C extension) found in the wheel archive",
                  name),
      {"a pure wheel needs no repair", Message::if_available({"; ", Setting::allow_pure, " lets one pass"})});
}

}  // namespace wheelyard::audit
