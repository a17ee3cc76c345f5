#pragma once

#include "store/store.hpp"

namespace wheelyard::cache {

// Where the shared cache's objects lie in its store; see "run/shared_cache.hpp".
inline const std::string shared_cache_folder = "v1/";

// If the cache holds more than `max_size`, removes the least recently used entries until it does not, and what killed
// runs left. The entry `spared` stays in any case. Returns how many entries went.
size_t trim_shared_cache(store::Store& store, uint64_t max_size, const std::string& spared);

}  // namespace wheelyard::cache
