#pragma once

// The report of `wheelyard show` for a Linux wheel. It keeps auditwheel's sentences and JSON keys, because scripts
// parse them, and adds to them.

#include <string>
#include <vector>

#include "audit/linux/verdict.hpp"
#include "audit/repair_action.hpp"

namespace wheelyard::audit {

struct LinuxReport {
  std::string wheel;
  Survey survey;
  Verdict verdict;
  std::vector<Blocker> blockers;  // what rules out the next more portable policy
  std::vector<RepairAction> actions;
  Messages warnings;
};

LinuxReport examine_linux_wheel(const wheel::Contents& contents, BuildMachine& machine, LinuxSearchOptions options,
                                bool check_isa);

std::string show_text(const LinuxReport& report, bool verbose);
Json show_json(const LinuxReport& report);

}  // namespace wheelyard::audit
