#pragma once

// Finds the runtimes, such as OpenMP's, that a repair would bundle although a provider brings them under a hashed name.
// Two copies in one process share no state, so the wheel is linked to the provider's.

#include <map>
#include <string>
#include <vector>

#include "audit/graph/build_machine.hpp"
#include "audit/graph/loader.hpp"

namespace wheelyard::audit {

// The renamed copies of the library `name` that providers ship.
Libraries renamed_copies(const InstalledLibraries& installed, const std::string& name);

// By needed name. A copy counts only if the wheel links to its provider anyway, and if it has every symbol that is
// taken from the build machine's. The names that match `bundle` are passed over.
std::map<std::string, const Library*> shared_runtimes(const std::vector<Graph>& graphs,
                                                      const InstalledLibraries& installed, const BuildMachine& machine,
                                                      const Strings& bundle);

}  // namespace wheelyard::audit
