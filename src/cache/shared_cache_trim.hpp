#pragma once

// Keeps the shared cache within its size limit.

#include "store/store.hpp"

namespace wheelyard::cache {

// Where the shared cache's objects lie in its store; see cache/shared_cache.hpp.
inline const std::string shared_cache_folder = "v1/";

// If the cache holds more than `max_size`, removes the least recently used entries until it fits, and also what killed
// runs left. The entry with the key `spared` always stays. Returns the number of entries removed.
size_t trim_shared_cache(store::Store& store, uint64_t max_size, const std::string& spared);

}  // namespace wheelyard::cache
