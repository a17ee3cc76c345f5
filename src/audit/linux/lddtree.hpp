#pragma once

// The dependency tree of one ELF file on the host, in the shape that `auditwheel lddtree` prints.

#include "audit/graph/build_machine.hpp"
#include "base/text/json_fwd.hpp"

namespace wheelyard::audit {

Json lddtree(const fs::path& file, BuildMachine& machine);

}  // namespace wheelyard::audit
