#pragma once

// Facts about the symbols of Python's C API: when each entered the stable ABI, and which Pythons export it. They are in
// data/python-stable-abi.txt and data/python-exports.txt, which tools/python_abi.py writes.

#include <optional>
#include <string>
#include <string_view>

#include "audit/python/pythons.hpp"

namespace wheelyard::audit {

// Whether it is named like a symbol of some interpreter. Other projects use such names too.
bool is_python_api(std::string_view name);
// Whether some Python has exported it, or it starts as many of Python's names do, with "PyList_" for example.
bool is_surely_python_api(std::string_view name);
// Whether a module that imports it describes itself with a PyModuleDef, as all did before 3.15.
bool takes_module_definition(std::string_view name);

// The minor version in which it entered the stable ABI.
std::optional<unsigned> stable_since(std::string_view name);
// Whether that Python's stable ABI is final, so that a name outside the table is outside the ABI.
bool knows_stable_abi_of(const Python& python);

// What a binary takes a symbol from: the process on Linux and macOS, python3XY.dll, or python3.dll.
enum class ApiLibrary { process, versioned_dll, stable_dll };
enum class Exported { yes, after_first_release, no, unknown };

Exported exported_by(const Python& python, ApiLibrary library, std::string_view name);

// One of the interpreter's own DLLs.
struct PythonDll {
  ApiLibrary library = ApiLibrary::stable_dll;
  std::string abi;  // cp313t, cp312d, abi3, abi3t or pypy311

  // Nothing for any other DLL.
  static std::optional<PythonDll> named(std::string_view file_name);
  bool comes_with(const Python& python) const;
};

}  // namespace wheelyard::audit
