#pragma once

// Looks up and installs conda-forge's packages, with micromamba. Neither touches the user's own conda folders.

#include <vector>

#include "base/net/download.hpp"
#include "environment/tools/tool.hpp"

namespace wheelyard::environment {

// The program. If it is missing, the error says how to get it.
fs::path find_micromamba(const ToolRequest& request);

std::vector<ToolFile> look_up_on_conda_forge(const ToolRequest& request, const FetchOptions& options);

// Installs downloaded packages into `prefix`, which must not exist. It needs no network.
void install_conda_packages(const ToolRequest& request, const std::vector<fs::path>& packages, const fs::path& prefix);

}  // namespace wheelyard::environment
