#pragma once

// Looks tools up, and keeps them installed in the cache, where all cells and all runs share them.

#include <optional>
#include <vector>

#include "base/net/download.hpp"
#include "environment/tools/tool.hpp"

namespace wheelyard::environment {

// The last answer is reused however old it is, as an image is, unless `ask_again` is set.
std::vector<ToolFile> look_up_tool(const ToolRequest& request, const FetchOptions& options, bool ask_again);
// That last answer. `plan` uses this, so that it needs no network.
std::optional<std::vector<ToolFile>> remembered_tool(const ToolRequest& request, const fs::path& cache);

bool is_installed(const Tool& tool, const fs::path& cache);
// Returns its prefix, which stays until this program ends. With `fresh`, it is installed anew unless another run uses
// it.
fs::path install_tool(const Tool& tool, const FetchOptions& options, bool fresh);

// The program of an installed Python.
fs::path python_in(const fs::path& prefix);

}  // namespace wheelyard::environment
