#pragma once

// Plans how a macOS wheel finds its libraries: they are bundled in one folder, as delocate does, and each binary names
// them relative to @loader_path.

#include "repair/plan_steps.hpp"

namespace wheelyard::repair {

void plan_macos_links(const WholeWheelInput& input, Grafts grafts, Plan& plan);

}  // namespace wheelyard::repair
