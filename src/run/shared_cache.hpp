#pragma once

// The wheel cache that machines share, in a folder or bucket.
//
//   v1/<key>.entry    as in the local cache, with the seconds that making the wheel took
//   v1/<key>.fetch    JSON: the seconds that the last fetch took or would have taken, and when that was
//   v1/<sha256>.whl
//
// The wheel is written before its entry, and checked after a fetch, so whatever is damaged or has expired is a miss.
// A cache that cannot be reached costs one warning, and is then left alone.

#include <optional>

#include "run/context.hpp"

namespace wheelyard::run {

// Puts the entry's wheel into `folder`, unless making it anew is quicker.
std::optional<cache::CacheEntry> fetch_shared(StepContext& step, const std::string& key, const fs::path& folder);

// Does nothing for a pull request, an incremental build or a read-only cache. Trims a cache that has a limit.
void store_shared(StepContext& step, const cache::CacheEntry& entry, const fs::path& wheel);

}  // namespace wheelyard::run
