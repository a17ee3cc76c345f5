#pragma once

// Planning the repair of a wheel with ELF binaries.

#include "repair/plan.hpp"

namespace wheelyard::repair {

// The system's libraries that the policy does not allow, once each. Throws if a needed one is missing.
std::vector<const audit::Library*> libraries_to_bundle(const audit::Survey& survey, const audit::Policy& policy);

// `hashes` has the SHA-256, in hex, of each of those libraries.
Plan plan_repair(const wheel::Contents& contents, const audit::Survey& survey, const RepairPolicy& target,
                 const std::map<const audit::Library*, std::string>& hashes, const Options& options);

}  // namespace wheelyard::repair
