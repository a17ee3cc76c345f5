#pragma once

// The key `build.inputs`: which files of its source, and which under {root}, a build is given.

#include <optional>
#include <string>

#include "base/text/path_globs.hpp"
#include "stack/package_in_cell.hpp"

namespace wheelyard::stack {

struct InputGlob {
  bool is_under_root = false;
  std::string pattern;  // as PathGlobs takes it
};

// Reads "GLOB", "{source}/GLOB" or "{root}/GLOB", with or without a "!" before it. Throws a UsageError.
InputGlob parse_input_glob(const Template& written, const Placeholders& values);

struct BuildInputs {
  PathGlobs source;
  PathGlobs root;
};

// Nothing without `build.inputs`. The project's pyproject.toml and the activation scripts are always included.
std::optional<BuildInputs> build_inputs(const Stack& stack, const PackageInCell& package);

}  // namespace wheelyard::stack
