#pragma once

// Which of a wheel's binaries get loaded into which Pythons, and what they take from the interpreter.

#include <string>
#include <vector>

#include "audit/python/c_api.hpp"
#include "audit/python/extensions.hpp"
#include "audit/python/importers.hpp"
#include "check/judged_wheel.hpp"

namespace wheelyard::check {

struct ApiImport {
  std::string name;
  audit::ApiLibrary library = audit::ApiLibrary::process;
  audit::Pythons pythons;  // those of the binary that have that library
};

struct PythonUser {
  const audit::Extension* file = nullptr;
  const Graph* graph = nullptr;
  const Library* library = nullptr;
  audit::Pythons pythons;          // never empty
  bool is_imported = false;        // it is a module, or a module loads it
  std::vector<ApiImport> imports;  // without those that are weak, or that a library of its graph defines

  // Whether it is known to be loaded, so that a fault in it is a fault of the wheel.
  bool is_used(const JudgedWheel& wheel) const;
};

// What the rules about Python's ABI share. The wheel must outlive it.
struct PythonUse {
  explicit PythonUse(const JudgedWheel& wheel);

  const audit::Extensions extensions;
  const std::vector<PythonUser> users;  // by path
  mutable audit::Importers importers;
};

// The libraries that it needs, directly or not, that are neither here nor the system's.
Strings absent_libraries_of(const Graph& graph, const Library& library);

}  // namespace wheelyard::check
