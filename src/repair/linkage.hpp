#pragma once

// How each binary's needed names and search path must change so that, once installed, it finds its libraries.

#include "repair/plan.hpp"

namespace wheelyard::repair {

// Fills the plan's grafts and edits.
void plan_linkage(const wheel::Wheel& wheel, const audit::Survey& survey, const audit::Policy& policy,
                  const std::map<const audit::Library*, std::string>& hashes, const Options& options, Plan& plan);

// The name with "-" and eight digits of the hash before its first dot, unless they are there already.
std::string graft_name(const std::string& file_name, const std::string& sha256);

}  // namespace wheelyard::repair
