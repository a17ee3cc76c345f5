#include "cache/shared_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "ci_host/ci_host.hpp"
#include "report/terminal.hpp"

namespace wheelyard::cache {
namespace {

const std::string shared_cache_folder = "v1/";

// A wheel is stored before its entry, so a recent wheel without an entry may be an upload in progress.
constexpr int64_t longest_upload = int64_t{24} * 3600;
// A fetch this short is never given up for a build, and a rate measured over less time is unreliable.
constexpr double negligible_seconds = 5;
// A record of a slow fetch expires, so that machines try again.
constexpr int64_t fetch_record_lifetime = int64_t{24} * 3600;

std::string object_name(const std::string& stem, std::string_view suffix) {
  return shared_cache_folder + percent_encode(stem) + std::string(suffix);
}

bool has_wheel_of(store::Store& store, const CacheEntry& entry) {
  return store.stat(object_name(entry.sha256, ".whl")).has_value();
}

// How long a recent fetch of the entry took, if that was longer than making the wheel.
std::optional<double> seconds_of_slow_fetch(store::Store& store, const CacheEntry& entry) {
  const auto object = store.get(object_name(entry.key(), ".fetch"));
  const Json record = json_or_null(object ? object->bytes : "");
  if (!record.is_object() || !record.value("seconds", Json()).is_number() ||
      !record.value("time", Json()).is_number_integer() ||
      record["time"].get<int64_t>() <= unix_now() - fetch_record_lifetime) {
    return std::nullopt;
  }
  const auto seconds = record["seconds"].get<double>();
  return seconds > std::max(entry.seconds, negligible_seconds) ? std::optional(seconds) : std::nullopt;
}

struct Download {
  enum class Result { fetched, missing, damaged, too_slow };
  Result result = Result::missing;
  double seconds = 0;  // that it took, or would have taken
};

Download download_wheel(store::Store& store, const CacheEntry& entry, const fs::path& folder) {
  using Result = Download::Result;
  const auto start = std::chrono::steady_clock::now();
  std::optional<AtomicFile> file;
  Hasher hasher;
  const auto receive = [&](std::string_view piece) {
    file->append(piece);
    hasher.update(piece);
    if (file->size() > entry.size) throw Download{Result::damaged};
    const double spent = seconds_since(start);
    const double expected = spent * static_cast<double>(entry.size) / static_cast<double>(file->size());
    if (spent > negligible_seconds && expected - spent > entry.seconds) throw Download{Result::too_slow, expected};
  };
  try {
    const bool found = store.stream(object_name(entry.sha256, ".whl"), [&]() -> http::Sink {
      file.emplace(folder / entry.file);
      hasher = Hasher();
      return receive;
    });
    if (!found) return {};
  } catch (const Download& given_up) {
    return given_up;
  }
  if (to_hex(hasher.finish()) != entry.sha256) return {Result::damaged};
  file->commit();
  return {Result::fetched, seconds_since(start)};
}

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

// If the cache holds more than `max_size`, removes the least recently used entries until it fits, and also what killed
// runs left. The entry with the key `spared` always stays. Returns the number of entries removed.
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
      entries[i].wheel = object_name(entry->sha256, ".whl");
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

}  // namespace

SharedCache::SharedCache(stack::CacheSettings settings, bool may_store,
                         std::function<bool(const CacheEntry&)> is_unwanted)
    : settings_(std::move(settings)),
      is_unwanted_(std::move(is_unwanted)),
      readable_(!settings_.shared.empty()),
      writable_(may_store && !settings_.read_only && !ci_host::CiHost::detect().trigger().is_pull_request()) {}

std::optional<CacheEntry> SharedCache::wanted_entry(store::Store& store, const std::string& key) const {
  const auto object = store.get(object_name(key, ".entry"));
  auto entry = object ? parse_entry(object->bytes) : std::nullopt;
  return entry && entry->key() == key && !is_unwanted_(*entry) ? entry : std::nullopt;
}

void SharedCache::access(Access kind, CacheMessages& messages, const std::function<void(store::Store&)>& body) {
  std::atomic<bool>& allowed = kind == Access::write ? writable_ : readable_;
  if (!readable_ || !allowed) return;
  try {
    body(*store_.get("", [&] {
      return store::open_store(settings_.shared, {.endpoint = settings_.endpoint, .denied_is_missing = true});
    }));
  } catch (const Error& error) {
    if (!allowed.exchange(false)) return;
    messages.warnings.push_back(fmt::format("the shared cache is not {} in this run: {}",
                                            kind == Access::write ? "written" : "used", error.what()));
  }
}

std::optional<CacheEntry> SharedCache::peek(const std::string& key) const {
  if (!fs::path(settings_.shared).is_absolute()) return std::nullopt;
  try {
    const auto store = store::open_store(settings_.shared);
    auto entry = wanted_entry(*store, key);
    return entry && has_wheel_of(*store, *entry) && !seconds_of_slow_fetch(*store, *entry) ? entry : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // `fetch` gives the warning
  }
}

std::optional<CacheEntry> SharedCache::fetch(const std::string& key, const fs::path& folder, CacheMessages& messages) {
  using Result = Download::Result;
  const auto start = std::chrono::steady_clock::now();
  std::optional<CacheEntry> entry;
  std::optional<double> known_slow;
  Download download;
  access(Access::read, messages, [&](store::Store& store) {
    entry = wanted_entry(store, key);
    if (!entry) return;
    known_slow = seconds_of_slow_fetch(store, *entry);
    download = known_slow ? Download{Result::too_slow, *known_slow} : download_wheel(store, *entry, folder);
  });
  if (download.result == Result::missing) return std::nullopt;
  access(Access::write, messages, [&](store::Store& store) {
    if (download.result == Result::damaged) {
      store.remove(object_name(entry->sha256, ".whl"));
    } else if (!known_slow) {
      store.put_text(object_name(key, ".fetch"), dump_json({{"seconds", download.seconds}, {"time", unix_now()}}));
    }
  });
  if (download.result == Result::fetched) return entry;
  messages.lost_seconds += seconds_since(start);
  messages.warnings.push_back(
      download.result == Result::damaged
          ? "the shared cache's copy of " + entry->file + " is damaged"
          : fmt::format("fetching {} from the shared cache takes {} and making it {}, so it is made here", entry->file,
                        report::human_duration(download.seconds), report::human_duration(entry->seconds)));
  return std::nullopt;
}

void SharedCache::store(const CacheEntry& entry, const fs::path& wheel, CacheMessages& messages) {
  access(Access::write, messages, [&](store::Store& store) {
    const auto start = std::chrono::steady_clock::now();
    // An existing wheel is not replaced, because the keys of the packages built on it contain its checksum.
    const auto existing = wanted_entry(store, entry.key());
    if (existing && existing->bundled == entry.bundled && existing->conditions.key() == entry.conditions.key() &&
        has_wheel_of(store, *existing))
      return;
    if (!has_wheel_of(store, entry)) {
      store.put(object_name(entry.sha256, ".whl"), InputFile(wheel), {.sha256 = entry.sha256});
    }
    store.put_text(object_name(entry.key(), ".entry"), format_entry(entry));
    try {
      const uint64_t limit = settings_.shared_max_size;
      if (const size_t removed = limit == 0 ? 0 : trim_shared_cache(store, limit, entry.key()); removed > 0) {
        messages.log_lines.push_back("removed " + count_of(removed, "entry", "entries") + " from the shared cache");
      }
    } catch (const Error& error) {
      // This does not stop later uploads: the credentials may allow writing and forbid deleting.
      messages.warnings.push_back(fmt::format("the shared cache is not trimmed: {}", error.what()));
    }
    messages.lost_seconds += seconds_since(start);
  });
}

}  // namespace wheelyard::cache
