#pragma once

// What the repair writes into a built wheel's metadata: its version, its name, its requirements and its pins.

#include "run/steps/step.hpp"
#include "wheel/edit.hpp"

namespace wheelyard::run {

// Warns if the wheel has a `__version__` that differs from the new version. With `may_have_other_label`, the local part
// of the built wheel's version is dropped: it may be the label of the cell that built it.
wheel::MetadataEdit metadata_edit(const StepArgs& step, const wheel::Wheel& built, bool may_have_other_label);

}  // namespace wheelyard::run
