#pragma once

// What a binary's strings show of the NumPy and the binding library that it was built with. They hand over their
// tables at run time, so no symbol table tells.

#include <optional>
#include <set>
#include <string>

#include "base/bytes.hpp"

namespace wheelyard::binary {

struct BindingMarks {
  // It takes NumPy's C API from where only NumPy 1 has it.
  bool needs_numpy_1 = false;
  // The oldest NumPy that has all it uses, as in "1.23". Only the headers of NumPy 2 record that.
  std::optional<std::string> oldest_numpy;
  // Modules know each other's C++ types only if they have the same one.
  std::set<std::string> pybind11_abis;
  std::set<std::string> nanobind_abis;
};

// Serves every format, and reads the whole file.
BindingMarks read_binding_marks(const ByteSource& source);

}  // namespace wheelyard::binary
