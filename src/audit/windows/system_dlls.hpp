#pragma once

// The DLLs that Windows, Python and drivers supply. The lists are in data/windows-dlls.txt.

#include <string>

#include "packaging/tag.hpp"

namespace wheelyard::audit {

// The file that Windows looks for: a name without an extension gets ".dll".
std::string dll_file_name(const std::string& needed);

// These take a file name in lower case.
bool windows_supplies(const std::string& name, const packaging::WheelName& wheel);
bool is_windows_driver(const std::string& name);

}  // namespace wheelyard::audit
