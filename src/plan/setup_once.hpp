#pragma once

// Which builds share one run of `build.setup`. It depends only on the stack file, not on which cells are selected or
// cached, so a build gets the same set-up in every run.

#include <optional>
#include <string>

#include "stack/package_in_cell.hpp"
#include "stack/stack.hpp"

namespace wheelyard::plan {

// The Python that a shared set-up gets: the first of the cell's platform. Nothing if the build runs its own set-up.
std::optional<std::string> python_of_shared_setup(const stack::Stack& stack, const stack::PackageInCell& package);

// The placeholders in the set-up scripts, and in the variables that those see.
Strings placeholders_of_setup(const stack::Build& build);
// Whether they lead to the build's own folders, such as {source}.
bool setup_uses_build_folder(const stack::Build& build);

}  // namespace wheelyard::plan
