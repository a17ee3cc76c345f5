#pragma once

// Adds the code of data/find_dlls.py, which tells Windows where a package's DLLs are, to a Python file.

#include <string>
#include <string_view>

#include "repair/plan.hpp"

namespace wheelyard::repair {

// Whether a line is the comment that marks a place for the code: "# delvewheel: patch" or "# wheelyard: patch".
bool has_patch_mark(std::string_view source);
// Whether the source seems to do what the edit would, as after an earlier repair.
bool finds_dlls_already(std::string_view source, const PythonEdit& edit);

// The source with the code at each mark, or else right after its docstring and `from __future__` imports.
std::string with_dll_search_code(std::string_view source, const PythonEdit& edit, bool at_marks);

}  // namespace wheelyard::repair
