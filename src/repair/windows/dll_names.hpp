#pragma once

// The file name of each bundled DLL. A process holds one DLL of each name, so the name gains a hash: that of its
// content and of the hashes of the renamed DLLs that it imports. The scheme is delvewheel's, so that a DLL which both
// tools bundle is loaded once.

#include <map>
#include <string>

#include "repair/whole_wheel.hpp"

namespace wheelyard::repair {

std::map<const Library*, std::string> name_dlls(const WholeWheelInput& input, const Grafts& grafts, Messages& warnings);

}  // namespace wheelyard::repair
