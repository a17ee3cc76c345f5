#pragma once

// The reports of `wheelyard show` and `lddtree` on Linux. They keep auditwheel's sentences and JSON keys, because
// scripts parse them, and add to them.

#include <string>
#include <vector>

#include "audit/graph/build_machine.hpp"
#include "audit/linux/verdict.hpp"
#include "audit/repair_action.hpp"
#include "base/text/json_fwd.hpp"

namespace wheelyard::audit {

struct LinuxReport {
  std::string wheel;
  Survey survey;
  Verdict verdict;
  std::vector<Blocker> blockers;  // what rules out the next more portable policy
  std::vector<RepairAction> actions;
  Messages warnings;
  Messages hints;  // about the missing libraries that other projects ship
};

LinuxReport examine_linux_wheel(const wheel::Contents& contents, BuildMachine& machine, LinuxSearchOptions options,
                                bool check_isa);

std::string show_text(const LinuxReport& report, bool verbose);
Json show_json(const LinuxReport& report);

// The dependency tree of one ELF file on the host.
Json lddtree(const fs::path& file, BuildMachine& machine);

}  // namespace wheelyard::audit
