#pragma once

// Warns where a repair puts a second copy of a library into a process, or ties the wheel to a provider's copy.

#include "audit/graph/loader.hpp"
#include "repair/plan.hpp"

namespace wheelyard::repair {

// The plan must have its grafts and its pins. If the wheel both bundles libraries and links to a provider, this reads
// the provider's libraries that it loads.
void warn_of_second_copies(const wheel::Contents& contents, const audit::InstalledLibraries& installed,
                           const TracedNeeds& needs, const Options& options, Plan& plan);

}  // namespace wheelyard::repair
