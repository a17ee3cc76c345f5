#pragma once

// Where pip and uv look for their settings on this system. A later file overrides an earlier one.

#include <vector>

#include "base/process/process.hpp"

namespace wheelyard::packaging {

std::vector<fs::path> pip_settings_files(const Variables& variables);
std::vector<fs::path> uv_settings_files(const Variables& variables);

}  // namespace wheelyard::packaging
