#include "cache/cache_parts.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "base/io/file_lock.hpp"
#include "environment/install/wheel_store.hpp"

namespace wheelyard::cache {
namespace {

struct PartChild {
  fs::path path;
  fs::file_time_type last_used;
  uint64_t size = 0;
  bool is_unpacked = false;
};

bool remove_unless_in_use(const PartChild& child) {
  const fs::path guard = child.path.string() + ".lock";
  // A run may be about to make the lock of a folder.
  const bool has_guard = fs::is_directory(child.path) || fs::exists(guard);
  const auto lock = has_guard ? FileLock::try_lock(guard) : std::nullopt;
  if (has_guard && !lock) return false;
  if (child.is_unpacked && environment::StoredWheel::is_in_use(child.path)) return false;
  remove_tree(child.path);
  if (lock) remove_tree(guard);
  return true;
}

}  // namespace

uint64_t tree_size(const fs::path& path) {
  std::error_code error;
  if (fs::is_regular_file(fs::symlink_status(path, error))) {
    const uint64_t size = fs::file_size(path, error);
    return error ? 0 : size;
  }
  uint64_t total = 0;
  for (fs::recursive_directory_iterator it(path, error), end; !error && it != end; it.increment(error)) {
    std::error_code gone;
    const uint64_t size = it->is_symlink(gone) || !it->is_regular_file(gone) ? 0 : it->file_size(gone);
    if (!gone) total += size;
  }
  return total;
}

uint64_t trim_parts(const fs::path& cache, uint64_t max_size, Trimmed which) {
  std::vector<PartChild> children;
  for (const CachePart& part : cache_parts) {
    if (which == Trimmed::derived_parts && !part.is_derived) continue;
    std::error_code gone;
    for (const fs::directory_entry& entry : fs::directory_iterator(cache / part.name, gone)) {
      if (entry.path().extension() == ".lock") continue;
      const bool is_unpacked = part.name == environment::wheel_store_part;
      const auto noted = is_unpacked ? environment::StoredWheel::size_of(entry.path()) : std::nullopt;
      children.push_back(
          {entry.path(), entry.last_write_time(gone), noted ? *noted : tree_size(entry.path()), is_unpacked});
    }
  }
  std::ranges::sort(children, std::greater(), &PartChild::last_used);
  uint64_t kept = 0;
  uint64_t freed = 0;
  for (const PartChild& child : children) {
    const bool fits = max_size > 0 && kept + child.size <= max_size;
    (!fits && remove_unless_in_use(child) ? freed : kept) += child.size;
  }
  return freed;
}

}  // namespace wheelyard::cache
