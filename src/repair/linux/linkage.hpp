#pragma once

// How the needed names and the search path of each ELF binary must change, so that it finds its libraries once the
// wheel is installed.

#include "audit/linux/survey.hpp"
#include "repair/plan_steps.hpp"

namespace wheelyard::repair {

// Fills in the plan's grafts and edits.
void plan_linkage(const wheel::Wheel& wheel, const audit::Survey& survey, const audit::Policy& policy,
                  const Hashes& hashes, const Options& options, Plan& plan);

}  // namespace wheelyard::repair
