#pragma once

#include "audit/system.hpp"
#include "base/text/json_fwd.hpp"

namespace wheelyard::audit {

// The dependency tree of one binary on the host, in the shape that `auditwheel lddtree` prints.
Json lddtree(const fs::path& file, System& system);

}  // namespace wheelyard::audit
