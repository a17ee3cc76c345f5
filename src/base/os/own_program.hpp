#pragma once

// The file of this program. Implemented in own_program_posix.cpp and own_program_windows.cpp.

#include <filesystem>

namespace wheelyard::os {

// Empty if the system does not tell.
std::filesystem::path own_program();

}  // namespace wheelyard::os
