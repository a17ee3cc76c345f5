#include "cache/cache_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/io/file_lock.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "base/text/time.hpp"
#include "cache/wheel_cache.hpp"
#include "report/terminal.hpp"

namespace wheelyard::cache {
namespace {

// All but the wheels. Unlike the wheel cache, these must be writable to be of any use.
constexpr std::array<std::string_view, 8> fetch_cache_parts{"git",       "downloads",    "sdks",   "resolutions",
                                                            "installer", "source-files", "ccache", "sccache"};

uint64_t tree_size(const fs::path& path) {
  uint64_t total = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator it(path, error), end; !error && it != end; it.increment(error)) {
    std::error_code gone;
    const uint64_t size = it->is_symlink(gone) || !it->is_regular_file(gone) ? 0 : it->file_size(gone);
    if (!gone) total += size;
  }
  return total;
}

// Each child of git/ and sdks/ is guarded by a lock file beside it.
void remove_unlocked_children(const fs::path& folder) {
  if (!fs::is_directory(folder)) return;
  for (const fs::directory_entry& child : fs::directory_iterator(folder)) {
    if (child.path().extension() == ".lock") continue;
    const fs::path guard = child.path().string() + ".lock";
    if (const auto lock = FileLock::try_lock(guard)) {
      remove_tree(child.path());
      remove_tree(guard);
    }
  }
}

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

fs::path cache_folder() {
  if (const auto folder = get_env("WHEELYARD_CACHE_DIR")) return fs::absolute(*folder);
  if (const auto folder = caches_folder()) return fs::absolute(*folder) / "wheelyard";
  throw Error("there is no folder for the cache, because HOME is not set", "set WHEELYARD_CACHE_DIR");
}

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

std::string describe_cache(const fs::path& folder, bool as_json) {
  Json wheels = Json::array();
  std::vector<Strings> rows{{"package", "cell", "stage", "wheel", "size", "last used"}};
  uint64_t wheel_bytes = 0;
  for (const WheelCache::Listed& listed : WheelCache(folder).list()) {
    const CacheEntry entry = listed.entry.value_or(CacheEntry{});
    wheel_bytes += listed.size;
    rows.push_back({entry.slot.package, entry.slot.cell, entry.slot.stage, listed.entry ? entry.file : "(damaged)",
                    human_size(listed.size), format_utc(listed.last_used, "%Y-%m-%d %H:%M")});
    wheels.push_back({{"key", listed.key},
                      {"damaged", !listed.entry},
                      {"package", entry.slot.package},
                      {"cell", entry.slot.cell},
                      {"stage", entry.slot.stage},
                      {"file", entry.file},
                      {"size", listed.size},
                      {"last_used", format_utc(listed.last_used)}});
  }
  Json sizes = {{"wheels", wheel_bytes}};
  Strings totals{"wheels " + human_size(wheel_bytes)};
  for (const std::string_view part : fetch_cache_parts) {
    const uint64_t size = tree_size(folder / part);
    sizes[std::string(part)] = size;
    if (size > 0) totals.push_back(fmt::format("{} {}", part, human_size(size)));
  }
  if (as_json) return dump_json({{"format", 1}, {"folder", folder.string()}, {"sizes", sizes}, {"wheels", wheels}});
  return fmt::format("{}{}: {}\n", wheels.empty() ? "" : report::format_table(rows) + "\n", folder.string(),
                     join(totals, ", "));
}

CacheCleaned clean_cache(const fs::path& folder, const CacheCleaning& cleaning) {
  const WheelCache cache(folder);
  const bool everything = cleaning.packages.empty() && !cleaning.max_size;
  std::vector<WheelCache::Listed> removed = filtered(cache.list(), [&](const WheelCache::Listed& listed) {
    return everything || (listed.entry && contains(cleaning.packages, listed.entry->slot.package));
  });
  for (const std::string& package : cleaning.packages) cache.disown(package);
  for (const WheelCache::Listed& listed : removed) cache.remove(listed.key);
  if (cleaning.max_size) append(removed, cache.trim(*cleaning.max_size));
  CacheCleaned cleaned{.wheels = removed.size()};
  for (const WheelCache::Listed& listed : removed) cleaned.bytes += listed.size;
  if (!everything) return cleaned;
  cache.forget();
  // Only the known parts are removed, because WHEELYARD_CACHE_DIR may name a folder that holds other files too.
  for (const std::string_view part : fetch_cache_parts) {
    const uint64_t before = tree_size(folder / part);
    if (part == "git" || part == "sdks") {
      remove_unlocked_children(folder / part);
    } else {
      remove_tree(folder / part);
    }
    cleaned.bytes += before - std::min(before, tree_size(folder / part));
  }
  return cleaned;
}

}  // namespace wheelyard::cache
