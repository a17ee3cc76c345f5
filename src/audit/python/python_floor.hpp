#pragma once

// The oldest Python that a wheel's binaries would load on, whatever its tags say.

#include <string>

#include "wheel/contents.hpp"

namespace wheelyard::audit {

// Such as "3.12": the newest version that a symbol of the stable ABI, an entry point, a suffix or a DLL asks for.
// Empty if the binaries use more than the stable ABI, or nothing of Python. They must have been read with all symbols.
std::string python_floor(const wheel::Contents& contents);

}  // namespace wheelyard::audit
