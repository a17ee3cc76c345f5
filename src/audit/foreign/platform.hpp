#pragma once

// SHIM

#include "audit/platform_tags.hpp"

namespace wheelyard::audit::foreign {
using audit::parse_macos_version;
}
