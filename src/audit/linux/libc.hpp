#pragma once

// Which C library a binary was built for, and what the build machine's own tells about where libraries are.

#include <optional>
#include <string>
#include <string_view>

#include "audit/graph/build_machine.hpp"
#include "audit/policy.hpp"

namespace wheelyard::audit {

// Nothing if the binary shows no sign of one.
std::optional<Libc> libc_of(const binary::Binary& binary, std::string_view file_name);

// The folders in which that libc's loader looks last.
Strings system_library_folders(const BuildMachine& machine, Libc libc);
// The minor version of the machine's musl; nothing if it has another libc.
std::optional<unsigned> musl_minor_version(const BuildMachine& machine);

// The libc and the architecture on which all the platform tags in a wheel's name agree.
struct NamedPlatform {
  std::optional<Libc> libc;
  std::optional<std::string> arch;
};
NamedPlatform named_platform(const packaging::WheelName& name);

}  // namespace wheelyard::audit
