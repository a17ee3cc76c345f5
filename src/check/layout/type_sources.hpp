#pragma once

// Gets a provider's types, from its headers or from its libraries' debug data, and keeps them in a cache.

#include <string>
#include <vector>

#include "check/layout/package_files.hpp"
#include "check/layout/probe.hpp"
#include "check/layout/type_table.hpp"

namespace wheelyard::check {

struct ProbeCompiler {
  Strings command;
  std::string name;      // as it calls itself, with its version
  std::string identity;  // all that decides how it lays types out
  bool is_clang = false;
};

// $CXX, or else the first C++ compiler on PATH. Throws if there is none that runs.
ProbeCompiler find_probe_compiler();

// `cache` is wheelyard's cache folder; with an empty path nothing is kept. Both throw an Error that says why they
// cannot tell.
TypeTable types_of_headers(const std::vector<PackageFile>& headers, const LayoutProbe& probe,
                           const ProbeCompiler& compiler, const fs::path& cache);
// Empty if none of them has debug data.
TypeTable types_of_libraries(const std::vector<PackageFile>& libraries, const fs::path& cache);

}  // namespace wheelyard::check
