#pragma once

// What Windows and macOS wheels promise in their names, and what those systems supply.

#include <optional>

#include "packaging/tag.hpp"

namespace wheelyard::audit::foreign {

// Versions of macOS are held as its binaries hold them: 0xMMMMmmpp.
std::optional<uint32_t> parse_macos_version(std::string_view text);
std::string macos_version_text(uint32_t version);
// No Mac of that architecture runs an older one; 0 if it does not matter.
uint32_t first_macos(std::string_view arch);

// macosx_11_0_arm64
struct MacTag {
  uint32_t version = 0;
  std::string machine;  // an architecture, or a set of them such as universal2

  static std::optional<MacTag> parse(std::string_view text);
  Strings archs() const;
  std::string to_string() const;
};

// The architectures that a platform tag, or all those of a wheel, promise; spelt as in binary::Platform.
Strings archs_of(const std::string& platform);
Strings archs_of(const packaging::WheelName& name);

// The file that Windows looks for: a name without an extension gets ".dll".
std::string dll_file_name(const std::string& needed);
// The lists are in data/windows-dlls.txt. `name` is in lower case.
bool windows_supplies(const std::string& name, const packaging::WheelName& wheel);
bool is_windows_driver(const std::string& name);

// Whether a path is among the libraries of macOS, which are not even files on a current Mac.
bool is_macos_path(std::string_view path);
// Whether an install name is that of the interpreter: libpython, or the binary of its framework.
bool is_python_dylib(const std::string& needed);
// Whether /usr/lib has one of that name which toolchains also refer to through @rpath.
bool macos_supplies(std::string_view name);

}  // namespace wheelyard::audit::foreign
