#include "cache/shared_cache_trim.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "cache/cache_entry.hpp"

namespace wheelyard::cache {
namespace {

// A wheel is stored before its entry, so a recent wheel without an entry may be an upload in progress.
constexpr int64_t longest_upload = int64_t{24} * 3600;

// The objects of one key.
struct SharedEntry {
  std::string stem;
  Strings records;    // its .entry and .fetch
  std::string wheel;  // empty if the entry is damaged or missing
  int64_t last_used = 0;
};

// Other files in the folder are not wheelyard's, and are left alone.
bool is_named_by_digest(const std::string& key) {
  const std::string stem = fs::path(key).stem().string();
  return stem.size() == 64 && is_hex(stem);
}

}  // namespace

size_t trim_shared_cache(store::Store& store, uint64_t max_size, const std::string& spared) {
  std::map<std::string, store::ObjectInfo> wheels;
  std::map<std::string, SharedEntry> by_stem;
  uint64_t total = 0;
  for (const store::ObjectInfo& object : store.list(shared_cache_folder)) {
    if (!is_named_by_digest(object.key)) continue;
    if (object.key.ends_with(".whl")) {
      wheels[object.key] = object;
      total += object.size;
    } else if (object.key.ends_with(".entry") || object.key.ends_with(".fetch")) {
      SharedEntry& entry = by_stem[object.key.substr(0, object.key.rfind('.'))];
      entry.records.push_back(object.key);
      entry.last_used = std::max(entry.last_used, object.time);
    }
  }
  if (total <= max_size) return 0;

  std::vector<SharedEntry> entries;
  for (auto& [stem, entry] : by_stem) entries.emplace_back(std::move(entry)).stem = stem;
  parallel_for(entries.size(), store::store_threads, [&](size_t i) {
    const auto object = store.get(entries[i].stem + ".entry");
    if (const auto entry = object ? parse_entry(object->bytes) : std::nullopt)
      entries[i].wheel = shared_cache_folder + entry->sha256 + ".whl";
  });
  const auto is_spared = [&](const SharedEntry& entry) { return entry.stem == shared_cache_folder + spared; };
  std::ranges::stable_sort(entries, std::greater(),
                           [&](const SharedEntry& entry) { return std::pair(is_spared(entry), entry.last_used); });

  // The entries of a build and of its repair may name the same wheel.
  std::set<std::string> kept;
  std::set<std::string> named;
  Strings to_remove;
  size_t removed = 0;
  uint64_t size = 0;
  for (const SharedEntry& entry : entries) {
    const auto wheel = wheels.find(entry.wheel);
    if (wheel == wheels.end() && entry.last_used > unix_now() - longest_upload) continue;
    if (wheel != wheels.end() && named.insert(entry.wheel).second) {
      size += wheel->second.size;
      if (size <= max_size || is_spared(entry)) kept.insert(entry.wheel);
    }
    if (kept.contains(entry.wheel)) continue;
    append(to_remove, entry.records);
    ++removed;
  }
  for (const auto& [key, wheel] : wheels) {
    if (!kept.contains(key) && (named.contains(key) || wheel.time < unix_now() - longest_upload))
      to_remove.push_back(key);
  }
  parallel_for(to_remove.size(), store::store_threads, [&](size_t i) { store.remove(to_remove[i]); });
  store.abort_uploads(shared_cache_folder, unix_now() - longest_upload);
  return removed;
}

}  // namespace wheelyard::cache
