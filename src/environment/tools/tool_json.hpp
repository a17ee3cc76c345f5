#pragma once

// The files of a tool, as the lock and the cache store them.

#include <vector>

#include "base/text/json_fwd.hpp"
#include "environment/tools/tool.hpp"

namespace wheelyard::environment {

Json encode_tool_files(const std::vector<ToolFile>& files);
// Checks the fields, because a lock can be downloaded, and they end up in command lines and file names.
std::vector<ToolFile> decode_tool_files(const Json& list, const std::string& tool);

}  // namespace wheelyard::environment
