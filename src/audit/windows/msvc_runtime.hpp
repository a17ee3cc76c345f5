#pragma once

// Copies of Microsoft's C and C++ runtime that do not suit the binary which needs them. `show`, `repair` and `check`
// all warn of these.

#include <optional>
#include <string>

#include "audit/graph/graph.hpp"
#include "audit/message.hpp"

namespace wheelyard::audit {

// Each text follows the name of the binary that has the need.

// The runtime must be as new as the toolset. Code from 14.40 that locks a std::mutex crashes with any older one.
std::optional<std::string> old_msvc_runtime_fault(const Need& need);
inline constexpr const char* old_msvc_runtime_hint =
    "take the DLL from the VC/Redist folder of the Visual Studio that built the wheel";

// Only a machine with Visual Studio has the debug runtime, and its licence does not let it be passed on.
std::optional<std::string> debug_msvc_runtime_fault(const Need& need);
inline constexpr const char* debug_msvc_runtime_hint = "build with /MD in place of /MDd, as in a Release configuration";

// Both faults, as whole sentences. There is one for each DLL, since every module of a wheel tends to need the same
// ones.
Messages msvc_runtime_warnings(const Graph& graph);

}  // namespace wheelyard::audit
