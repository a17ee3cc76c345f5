#pragma once

// The cache folder as a whole: where it is, and listing and cleaning it for `wheelyard cache`.

#include <cstdint>
#include <optional>
#include <string>

#include "stack/workspace.hpp"

namespace wheelyard::cache {

// $WHEELYARD_CACHE_DIR, else wheelyard's folder in the user's cache.
fs::path cache_folder();
// The same, or an empty path where that would throw. For work that a cache only speeds up.
fs::path cache_folder_if_any();

// The folder for downloads, git objects and compiler caches. If the cache cannot be written, it warns and gives a
// folder in the workspace. With `only_reads` there is no warning, and a cache that does not exist yet is not made.
fs::path fetch_cache(const stack::Workspace& workspace, bool only_reads);

std::string describe_cache(const fs::path& folder, bool as_json);

struct CacheCleaning {
  Strings packages;                  // only the wheels of these
  std::optional<uint64_t> max_size;  // only what was least recently used, until the whole cache fits this size
};

struct CacheCleaned {
  uint64_t wheels = 0;
  uint64_t bytes = 0;
};

// With no option, it removes everything but what a running wheelyard has locked.
CacheCleaned clean_cache(const fs::path& folder, const CacheCleaning& cleaning);

}  // namespace wheelyard::cache
