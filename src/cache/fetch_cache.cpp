#include "cache/fetch_cache.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "cache/wheel_cache.hpp"

namespace wheelyard::cache {
namespace {

// Each part is tried, because a run under sudo leaves some that belong to root.
void require_writable(const fs::path& cache) {
  make_folders(cache);
  const AtomicFile never_committed(cache / "a new file");
  for (const std::string_view part : fetch_cache_parts) {
    std::error_code ignored;
    if (!fs::is_directory(cache / part, ignored)) continue;
    const AtomicFile also_never_committed(cache / part / "a new file");
  }
}

}  // namespace

fs::path fetch_cache(const stack::Workspace& workspace, bool only_reads) {
  fs::path cache = cache_folder();
  fs::path spare = workspace.spare_cache();
  if (only_reads && !fs::exists(spare)) return cache;
  try {
    require_writable(cache);
    return cache;
  } catch (const Error& error) {
    if (!only_reads) {
      console::warning(fmt::format("the cache cannot be written, so what is fetched goes to {}: {}",
                                   stack::path_for_user(spare), error.what()));
    }
    return spare;
  }
}

}  // namespace wheelyard::cache
