#pragma once

// Works out where a package's source comes from, given its keys and any --source NAME=SPEC.

#include <string>
#include <string_view>

#include "stack/assign.hpp"

namespace wheelyard::stack {

// Completes `draft.source`. `spec` is the SPEC of --source, or empty. A relative path in it starts at `root`.
void resolve_source(Draft& draft, std::string_view spec, const fs::path& root);

// Rewrites a path in NAME=SPEC that is relative to `folder` as relative to `root`, so that a lock which records it
// works in any checkout of the stack.
std::string rebase_source_choice(const std::string& choice, const fs::path& folder, const fs::path& root);

}  // namespace wheelyard::stack
