#pragma once

// Converts wheels to conda packages.

#include <vector>

#include "base/io/file.hpp"
#include "publish/conda/recipe.hpp"

namespace wheelyard::publish {

// Writes the wheels' conda packages as <folder>/<subdir>/<file>, and returns their paths. The same wheels and options
// give the same bytes.
std::vector<fs::path> convert_to_conda(const std::vector<fs::path>& wheels, const fs::path& folder,
                                       CondaOptions options);

}  // namespace wheelyard::publish
