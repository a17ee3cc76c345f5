#pragma once

// What kind of binary a file is, on any system: an extension module, a program or a plain library.

#include <string>
#include <string_view>
#include <vector>

#include "audit/message.hpp"
#include "wheel/contents.hpp"

namespace wheelyard::audit {

using Members = std::vector<const wheel::Member*>;

// The members that are binaries, in the archive's order.
Members binary_members(const wheel::Contents& contents);

// 3 or 2 if the binary exports the init function of an extension module for that Python, and otherwise 0.
int module_python_major(const binary::Binary& binary, std::string_view path);
// Whether Python would import it as an extension module.
bool is_module(const std::string& path, const binary::Binary& binary);
bool is_program(const binary::Binary& binary);

// Whether it is a library that asks for an executable stack. A program may do so.
bool needs_executable_stack(const binary::Binary& binary);
// Follows the name of such a library.
inline constexpr const char* executable_stack_warning =
    "asks for an executable stack, so glibc 2.41 and later will not load it; link it with -Wl,-z,noexecstack";

// The wheel holds no binary for its platform.
class NotPlatformWheel : public SettingError {
 public:
  using SettingError::SettingError;
};
NotPlatformWheel no_binaries_error(binary::Format format);

}  // namespace wheelyard::audit
