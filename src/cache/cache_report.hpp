#pragma once

// Lists and cleans the whole cache folder, for `wheelyard cache`.

#include <cstdint>
#include <optional>
#include <string>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::cache {

std::string describe_cache(const fs::path& folder, bool as_json);

struct CacheCleaning {
  Strings packages;                  // only the wheels of these
  std::optional<uint64_t> max_size;  // only the least recently used wheels beyond this size
};

struct CacheCleaned {
  uint64_t wheels = 0;
  uint64_t bytes = 0;
};

// With no option, it removes everything but what a running wheelyard has locked.
CacheCleaned clean_cache(const fs::path& folder, const CacheCleaning& cleaning);

}  // namespace wheelyard::cache
