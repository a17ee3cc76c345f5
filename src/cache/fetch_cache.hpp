#pragma once

// The parts of the cache besides its wheels. Unlike those, they cannot be used without being written.

#include <array>
#include <string_view>

#include "stack/workspace.hpp"

namespace wheelyard::cache {

constexpr std::array<std::string_view, 8> fetch_cache_parts{"git",       "downloads",    "sdks",   "resolutions",
                                                            "installer", "source-files", "ccache", "sccache"};

// The folder that holds them: the cache's, or with a warning one in the workspace if that cannot be written.
// With `only_reads` nothing is made, and nothing is said.
fs::path fetch_cache(const stack::Workspace& workspace, bool only_reads);

}  // namespace wheelyard::cache
