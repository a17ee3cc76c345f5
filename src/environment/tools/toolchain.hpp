#pragma once

// Puts a toolchain's compilers in front of a step. The flags that a manylinux wheel needs are in scripts that stand for
// the compilers, so they apply with every build system, and CFLAGS and LDFLAGS stay the user's.

#include <string>
#include <utility>
#include <vector>

#include "base/process/process.hpp"
#include "environment/tools/tool.hpp"

namespace wheelyard::environment {

// The scripts run the compilers through the program that this variable names, if it is set.
constexpr const char* compiler_cache_variable = "WHEELYARD_COMPILER_CACHE";

struct Toolchain {
  ToolRequest request;
  fs::path folder;  // of the step, for the scripts and the files for CMake and Meson
  bool is_cross = false;

  // These name only `folder`, so they are known before anything is installed.
  fs::path programs() const { return folder / "bin"; }
  fs::path runner() const { return programs() / "run-on-target"; }
  fs::path meson_cross_file() const { return folder / "meson-cross.ini"; }
  Variables variables() const;

  // `prefix` has the installed compilers. `renamed` has the folders that must not show in a binary, each with the name
  // that it gets there; of two that match, the later one applies.
  void write_compilers(const fs::path& prefix, const std::vector<std::pair<fs::path, std::string>>& renamed) const;
  // `python` is as in the matrix. `python_prefix` is empty for the host's Python.
  void write_build_system_files(const fs::path& prefix, const std::string& python, const fs::path& python_prefix) const;

  // Where a repair finds the libraries that the compilers link to, such as libgomp.
  Strings library_folders(const fs::path& prefix) const;
};

}  // namespace wheelyard::environment
