#pragma once

// The report of `wheelyard show`. It keeps auditwheel's sentences and JSON keys, which scripts parse, and adds to them.

#include "audit/repair_action.hpp"
#include "audit/verdict.hpp"

namespace wheelyard::audit {

struct Findings {
  std::string wheel;
  Survey survey;
  Verdict verdict;
  std::vector<Blocker> blockers;  // what rules out the next more portable policy
  std::vector<RepairAction> prospects;
  Messages warnings;
};

Findings examine(const wheel::Contents& contents, System& system, SurveyOptions options, bool check_isa);

std::string show_text(const Findings& findings, bool verbose);
Json show_json(const Findings& findings);

}  // namespace wheelyard::audit
