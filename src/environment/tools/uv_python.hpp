#pragma once

// Looks up and installs the Pythons that uv offers, which are python-build-standalone's.

#include "base/net/download.hpp"
#include "environment/tools/tool.hpp"

namespace wheelyard::environment {

// The program. If it is missing, the error says how to get it.
fs::path find_uv(const ToolRequest& request);

// uv does not tell checksums, so this downloads the file, unless `known` is the same one.
ToolFile look_up_with_uv(const ToolRequest& request, const ToolFile& known, const FetchOptions& options);

// Installs the downloaded archive, whichever builds this uv knows of, into a folder of `folder` that has the
// name of the build.
void install_with_uv(const Tool& tool, const fs::path& archive, const fs::path& folder);

}  // namespace wheelyard::environment
