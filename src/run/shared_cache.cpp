#include "run/shared_cache.hpp"

#include <fmt/core.h>

#include <atomic>

#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "cache/shared_cache_trim.hpp"
#include "ci_host/ci_host.hpp"
#include "report/terminal.hpp"
#include "store/store.hpp"

namespace wheelyard::run {
namespace {

// A fetch this short is never worth a build, and a rate measured over less says little.
constexpr double negligible_seconds = 5;
// One slow moment must not keep machines from ever trying again.
constexpr int64_t fetch_record_life = int64_t{24} * 3600;

// One per location for the whole program, so that credentials are found once.
struct SharedStore {
  std::unique_ptr<store::Store> store;
  std::atomic<bool> readable = true;
  std::atomic<bool> writable = true;
};

SharedStore& shared_store(const stack::CacheSettings& settings) {
  static std::mutex mutex;
  static std::map<std::string, SharedStore> stores;
  const std::scoped_lock lock(mutex);
  SharedStore& shared = stores[settings.shared];
  if (!shared.store)
    shared.store = store::open_store(settings.shared, {.endpoint = settings.endpoint, .denied_is_missing = true});
  return shared;
}

bool may_write_shared(const stack::Request& request) {
  return !request.stack.cache.read_only && !request.incremental &&
         !ci_host::CiHost::detect().trigger().is_pull_request();
}

// Runs `body`, unless an earlier use has failed.
void use_shared(StepContext& step, bool writes, const std::function<void(store::Store&)>& body) {
  const stack::Request& request = step.run.request;
  if (request.stack.cache.shared.empty() || (writes && !may_write_shared(request))) return;
  SharedStore* shared = nullptr;
  try {
    shared = &shared_store(request.stack.cache);
    if (shared->readable && (!writes || shared->writable)) body(*shared->store);
  } catch (const Error& error) {
    if (shared != nullptr && !(writes ? shared->writable : shared->readable).exchange(false)) return;
    step.warn(fmt::format("the shared cache is not {} in this run: {}", writes ? "written" : "used", error.what()));
  }
}

std::string shared_key(const std::string& name, std::string_view suffix) {
  return cache::shared_cache_folder + percent_encode(name) + std::string(suffix);
}

double recorded_fetch_seconds(store::Store& store, const std::string& key) {
  const auto object = store.get(shared_key(key, ".fetch"));
  const Json record = Json::parse(object ? object->bytes : "", nullptr, false);
  if (!record.is_object() || !record.value("seconds", Json()).is_number() ||
      !record.value("time", Json()).is_number_integer())
    return 0;
  return record["time"].get<int64_t>() > unix_now() - fetch_record_life ? record["seconds"].get<double>() : 0;
}

struct SharedFetch {
  enum class End { fetched, missing, damaged, too_slow };
  End end = End::missing;
  double seconds = 0;  // that it took, or would have
};

SharedFetch download_shared(const StepContext& step, store::Store& store, const cache::CacheEntry& entry,
                            const fs::path& folder) {
  const double start = step.elapsed();
  std::optional<AtomicFile> file;
  Hasher hasher;
  const auto take = [&](std::string_view piece) {
    file->append(piece);
    hasher.update(piece);
    if (file->size() > entry.size) throw SharedFetch{SharedFetch::End::damaged};
    const double spent = step.elapsed() - start;
    const double whole = spent * static_cast<double>(entry.size) / static_cast<double>(file->size());
    if (spent > negligible_seconds && whole - spent > entry.seconds)
      throw SharedFetch{SharedFetch::End::too_slow, whole};
  };
  try {
    const bool found = store.stream(shared_key(entry.sha256, ".whl"), [&]() -> http::Sink {
      file.emplace(folder / entry.file);
      hasher = Hasher();
      return take;
    });
    if (!found) return {};
  } catch (const SharedFetch& given_up) {
    return given_up;
  }
  if (to_hex(hasher.finish()) != entry.sha256) return {SharedFetch::End::damaged};
  file->commit();
  return {SharedFetch::End::fetched, step.elapsed() - start};
}

// A writer that may not delete must still be able to store.
void trim_shared(StepContext& step, store::Store& store, const cache::CacheEntry& newest) {
  const uint64_t limit = step.run.request.stack.cache.shared_max_size;
  if (limit == 0) return;
  try {
    if (const size_t removed = cache::trim_shared_cache(store, limit, percent_encode(newest.key())); removed > 0)
      step.log()->line("removed " + count_of(removed, "entry", "entries") + " from the shared cache");
  } catch (const Error& error) {
    step.warn(fmt::format("the shared cache is not trimmed: {}", error.what()));
  }
}

}  // namespace

std::optional<cache::CacheEntry> fetch_shared(StepContext& step, const std::string& key, const fs::path& folder) {
  using End = SharedFetch::End;
  std::optional<cache::CacheEntry> entry;
  SharedFetch fetch;
  bool measured = false;
  const double start = step.elapsed();
  use_shared(step, false, [&](store::Store& store) {
    const auto object = store.get(shared_key(key, ".entry"));
    entry = object ? cache::parse_entry(object->bytes) : std::nullopt;
    if (!entry || entry->key() != key) return;
    const double recorded = recorded_fetch_seconds(store, key);
    measured = recorded <= std::max(entry->seconds, negligible_seconds);
    fetch = measured ? download_shared(step, store, *entry, folder) : SharedFetch{End::too_slow, recorded};
  });
  if (fetch.end == End::missing) return std::nullopt;
  use_shared(step, true, [&](store::Store& store) {
    if (fetch.end == End::damaged) {
      store.remove(shared_key(entry->sha256, ".whl"));
    } else if (measured) {
      store.put_text(shared_key(key, ".fetch"), dump_json({{"seconds", fetch.seconds}, {"time", unix_now()}}));
    }
  });
  if (fetch.end == End::fetched) return entry;
  step.record.saved_seconds -= step.elapsed() - start;
  step.warn(fetch.end == End::damaged
                ? "the shared cache's copy of " + entry->file + " is damaged"
                : fmt::format("fetching {} from the shared cache takes {} and making it {}, so it is made here",
                              entry->file, report::human_duration(fetch.seconds),
                              report::human_duration(entry->seconds)));
  return std::nullopt;
}

void store_shared(StepContext& step, const cache::CacheEntry& entry, const fs::path& wheel) {
  use_shared(step, true, [&](store::Store& store) {
    const double start = step.elapsed();
    const auto has_wheel = [&](const cache::CacheEntry& of) {
      return store.stat(shared_key(of.sha256, ".whl")).has_value();
    };
    const auto object = store.get(shared_key(entry.key(), ".entry"));
    const auto there = object ? cache::parse_entry(object->bytes) : std::nullopt;
    // The first one stays: the keys of its dependants hold its hash.
    if (there && there->bundled == entry.bundled && has_wheel(*there)) return;
    if (!has_wheel(entry)) store.put(shared_key(entry.sha256, ".whl"), InputFile(wheel), {.sha256 = entry.sha256});
    store.put_text(shared_key(entry.key(), ".entry"), cache::format_entry(entry));
    trim_shared(step, store, entry);
    step.record.saved_seconds -= step.elapsed() - start;
  });
}

}  // namespace wheelyard::run
