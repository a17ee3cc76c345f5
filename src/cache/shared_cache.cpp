#include "cache/shared_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/io/hash.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "cache/shared_cache_trim.hpp"
#include "ci_host/ci_host.hpp"
#include "report/terminal.hpp"

namespace wheelyard::cache {
namespace {

// A fetch this short is never given up for a build, and a rate measured over less time is unreliable.
constexpr double negligible_seconds = 5;
// A record of a slow fetch expires, so that machines try again.
constexpr int64_t fetch_record_lifetime = int64_t{24} * 3600;

std::string object_name(const std::string& stem, std::string_view suffix) {
  return shared_cache_folder + percent_encode(stem) + std::string(suffix);
}

std::optional<CacheEntry> stored_entry(store::Store& store, const std::string& key) {
  const auto object = store.get(object_name(key, ".entry"));
  auto entry = object ? parse_entry(object->bytes) : std::nullopt;
  return entry && entry->key() == key ? entry : std::nullopt;
}

bool has_wheel_of(store::Store& store, const CacheEntry& entry) {
  return store.stat(object_name(entry.sha256, ".whl")).has_value();
}

// How long a recent fetch of the entry took, if that was longer than making the wheel.
std::optional<double> seconds_of_slow_fetch(store::Store& store, const CacheEntry& entry) {
  const auto object = store.get(object_name(entry.key(), ".fetch"));
  const Json record = Json::parse(object ? object->bytes : "", nullptr, false);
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

}  // namespace

SharedCache::SharedCache(stack::CacheSettings settings, bool may_store)
    : settings_(std::move(settings)),
      readable_(!settings_.shared.empty()),
      writable_(may_store && !settings_.read_only && !ci_host::CiHost::detect().trigger().is_pull_request()) {}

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
    auto entry = stored_entry(*store, key);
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
    entry = stored_entry(store, key);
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
    const auto existing = stored_entry(store, entry.key());
    if (existing && existing->bundled == entry.bundled && has_wheel_of(store, *existing)) return;
    if (!has_wheel_of(store, entry)) {
      store.put(object_name(entry.sha256, ".whl"), InputFile(wheel), {.sha256 = entry.sha256});
    }
    store.put_text(object_name(entry.key(), ".entry"), format_entry(entry));
    trim(store, entry, messages);
    messages.lost_seconds += seconds_since(start);
  });
}

// A failure does not stop later uploads: the credentials may allow writing and forbid deleting.
void SharedCache::trim(store::Store& store, const CacheEntry& newest, CacheMessages& messages) const {
  if (settings_.shared_max_size == 0) return;
  try {
    if (const size_t removed = trim_shared_cache(store, settings_.shared_max_size, newest.key()); removed > 0) {
      messages.log_lines.push_back("removed " + count_of(removed, "entry", "entries") + " from the shared cache");
    }
  } catch (const Error& error) {
    messages.warnings.push_back(fmt::format("the shared cache is not trimmed: {}", error.what()));
  }
}

}  // namespace wheelyard::cache
