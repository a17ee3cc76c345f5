#pragma once

// The Python code that tells Windows where a package's DLLs are, and its place in a file.

#include "repair/plan.hpp"

namespace wheelyard::repair::foreign {

// Whether a line is the comment that marks a place for the code: "# delvewheel: patch" or "# wheelyard: patch".
bool has_patch_mark(std::string_view source);
// Whether the source seems to add that folder to the DLL search path itself.
bool adds_dll_folder(std::string_view source, const std::string& folder);
// Whether it seems to load DLLs itself.
bool loads_dlls(std::string_view source);

// The source with the code at each mark, or else before all but its docstring and `from __future__` imports.
std::string with_loader_code(std::string_view source, const Loader& loader, bool at_marks);

}  // namespace wheelyard::repair::foreign
