#pragma once

// Where a Linux or Android tag promises more than the wheel's binaries keep. See "audit/tags.hpp".

#include <string>

#include "audit/binaries.hpp"

namespace wheelyard::audit {

// Covers the architecture, the libc and system symbols, for each of the wheel's tags.
Strings linux_tag_faults(const wheel::Contents& contents);
// Covers system symbols, for one tag.
Strings system_symbol_faults(const wheel::Contents& contents, const std::string& platform);

// Leaves out binaries that no wheel tag covers, such as GPU code.
Members members_with_known_arch(const wheel::Contents& contents);

}  // namespace wheelyard::audit
