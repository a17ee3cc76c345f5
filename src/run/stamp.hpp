#pragma once

// What the stack writes into a built wheel's metadata: its version, its name, its requirements and its pins.

#include "run/context.hpp"
#include "wheel/edit.hpp"

namespace wheelyard::run {

// Warns of what the user would not expect, such as a `__version__` that stamping leaves behind.
wheel::MetadataEdit stack_edit(StepContext& step, const wheel::Wheel& built);

// Throws if another cell has made another version from the same source.
void require_one_version(StepContext& step, const std::string& version);

}  // namespace wheelyard::run
