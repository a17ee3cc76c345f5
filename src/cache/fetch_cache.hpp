#pragma once

// The parts of the cache that hold downloads, git objects and compiler caches. Unlike the wheel cache, they must be
// writable to be of any use.

#include <array>
#include <string_view>

#include "stack/workspace.hpp"

namespace wheelyard::cache {

constexpr std::array<std::string_view, 8> fetch_cache_parts{"git",       "downloads",    "sdks",   "resolutions",
                                                            "installer", "source-files", "ccache", "sccache"};

// The folder that holds them. If the cache cannot be written, it warns and gives a folder in the workspace.
// With `only_reads` there is no warning, and a cache that does not exist yet is not made.
fs::path fetch_cache(const stack::Workspace& workspace, bool only_reads);

}  // namespace wheelyard::cache
