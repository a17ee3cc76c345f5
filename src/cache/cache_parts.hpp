#pragma once

// The subfolders of the cache other than that of the wheels, and removing what they hold. Each child of a part stands
// alone: its time says when it was last used, and a file CHILD.lock beside it may guard it.

#include <array>
#include <cstdint>
#include <string_view>

#include "base/io/file.hpp"

namespace wheelyard::cache {

struct CachePart {
  std::string_view name;
  // Whether it can be made again quickly and without a network. Only those parts are trimmed after a run.
  bool is_derived = false;
};

// Unlike the wheel cache, these must be writable to be of any use.
inline constexpr std::array cache_parts{
    CachePart{"git"},
    CachePart{"downloads"},
    CachePart{"sdks"},
    CachePart{"resolutions"},
    CachePart{"installer"},
    CachePart{"source-files"},
    CachePart{"ccache"},
    CachePart{"sccache"},
    CachePart{"tools"},
    CachePart{"digests", true},
    CachePart{"unpacked", true},
    CachePart{"binaries", true},
    CachePart{"compressed", true},
    CachePart{"layouts", true},
};

uint64_t tree_size(const fs::path& path);

enum class Trimmed { derived_parts, all_parts };

// Removes the least recently used children until the rest fit in `max_size`, except those that a running wheelyard is
// using. Returns the bytes freed.
uint64_t trim_parts(const fs::path& cache, uint64_t max_size, Trimmed which);

}  // namespace wheelyard::cache
