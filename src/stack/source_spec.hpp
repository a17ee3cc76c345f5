#pragma once

// What a package's source comes to, after its keys and any --source.

#include <string>
#include <string_view>

#include "stack/assign.hpp"

namespace wheelyard::stack {

// Completes `draft.source`. `spec` is the SPEC of --source NAME=SPEC, or empty; a path in it is from `root`.
void settle_source(Draft& draft, std::string_view spec, const fs::path& root);

// NAME=SPEC with a path that is written from `folder` rewritten from `root`, so that it holds wherever the stack lies.
std::string rebase_source_choice(const std::string& choice, const fs::path& folder, const fs::path& root);

}  // namespace wheelyard::stack
