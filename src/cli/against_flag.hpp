#pragma once

// `--against`, which takes a path or a requirement, and the cache that the commands on wheels use.

#include <memory>
#include <vector>

#include "base/io/file.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::cli {

// The paths among `against`. Then, for each Python and platform of `wheels`, the wheels that its requirements stand for
// and all that those require, which are downloaded unless the cache has them.
std::vector<fs::path> resolve_against(const std::vector<fs::path>& against, const std::vector<fs::path>& wheels);

// Null if the user has no folder for a cache.
std::shared_ptr<const zip::ContentCache> user_content_cache();

}  // namespace wheelyard::cli
