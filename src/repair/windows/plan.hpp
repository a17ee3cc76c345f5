#pragma once

// Plans how a Windows wheel finds its DLLs. A PE file has no search path: Python looks beside the module that it
// imports, and in the folders given to os.add_dll_directory. So the package around a module gains code that names the
// folders, and a binary with no package around it gets its DLLs beside it.

#include "repair/plan_steps.hpp"

namespace wheelyard::repair {

void plan_windows_links(const WholeWheelInput& input, Grafts grafts, Plan& plan);

}  // namespace wheelyard::repair
