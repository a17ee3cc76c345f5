#include "cache/cache_folder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "base/text/time.hpp"
#include "cache/cache_parts.hpp"
#include "cache/wheel_cache.hpp"
#include "report/terminal.hpp"

namespace wheelyard::cache {
namespace {

// Each part is tried, because a run under sudo leaves some that belong to root.
void require_writable(const fs::path& cache) {
  make_folders(cache);
  const AtomicFile never_committed(cache / "a new file");
  for (const CachePart& part : cache_parts) {
    std::error_code ignored;
    if (!fs::is_directory(cache / part.name, ignored)) continue;
    const AtomicFile also_never_committed(cache / part.name / "a new file");
  }
}

}  // namespace

fs::path cache_folder() {
  if (const auto folder = get_env("WHEELYARD_CACHE_DIR")) return fs::absolute(*folder);
  if (const auto folder = caches_folder()) return fs::absolute(*folder) / "wheelyard";
  throw Error("there is no folder for the cache, because HOME is not set", "set WHEELYARD_CACHE_DIR");
}

fs::path cache_folder_if_any() {
  return get_env("WHEELYARD_CACHE_DIR") || caches_folder() ? cache_folder() : fs::path();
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
  for (const CachePart& part : cache_parts) {
    const uint64_t size = tree_size(folder / part.name);
    sizes[std::string(part.name)] = size;
    if (size > 0) totals.push_back(fmt::format("{} {}", part.name, human_size(size)));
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
  if (everything) cache.forget();
  // Only the known parts are touched, because WHEELYARD_CACHE_DIR may name a folder that holds other files too.
  if (everything || cleaning.max_size) {
    // A wheel takes the longest to make again, so the other parts get the room that the wheels leave.
    uint64_t room = cleaning.max_size.value_or(0);
    for (const WheelCache::Listed& listed : cache.list()) room -= std::min(room, listed.size);
    cleaned.bytes += trim_parts(folder, room, Trimmed::all_parts);
  }
  return cleaned;
}

}  // namespace wheelyard::cache
