#pragma once

// A companion is a library that a bundled one opens by name at run time, as NVRTC does its built-in functions. Nothing
// lists it as needed, so it is not bundled, and the bundled library loses the search path that led to it.

#include <map>

#include "audit/linux/survey.hpp"
#include "repair/plan_steps.hpp"

namespace wheelyard::repair {

struct Companions {
  // For each bundled library, those that the wheel or a linked provider ships. Its search path must lead to them.
  std::map<const Library*, audit::Libraries> shipped;
  Messages warnings;  // about the others
};

// Reads the data of each bundled library that calls dlopen.
Companions find_companions(const audit::Survey& survey, const audit::Policy& policy, const TracedNeeds& needs,
                           const audit::Libraries& bundled, const Hashes& hashes, const FileSystem& files,
                           const Options& options);

}  // namespace wheelyard::repair
