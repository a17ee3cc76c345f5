#pragma once

#include "repair/foreign/plan.hpp"

namespace wheelyard::repair::foreign {

// The file name that each bundled DLL gets.
//
// A process holds one DLL of each name, so the name gains a hash, of its content and of the hashes of the renamed DLLs
// that it imports. The scheme is delvewheel's, so that a DLL which both tools bundle is loaded once.
std::map<const Node*, std::string> name_dlls(const Job& job, const Grafts& grafts, Messages& warnings);

}  // namespace wheelyard::repair::foreign
