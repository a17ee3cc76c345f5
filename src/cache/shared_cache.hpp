#pragma once

// The wheel cache that machines share, in a folder or bucket.
//
//   v1/<key>.entry    as in the local cache, with the seconds that making the wheel took
//   v1/<key>.fetch    JSON: the seconds that the last fetch took or would have taken, and when that was
//   v1/<sha256>.whl
//
// The wheel is written before its entry, and checked after a fetch, so whatever is damaged or has expired is a miss.
// A cache that cannot be reached causes one warning, and is not tried again in that run.

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/memo.hpp"
#include "cache/cache_entry.hpp"
#include "stack/stack.hpp"
#include "store/store.hpp"

namespace wheelyard::cache {

// What one use of a cache has to tell the step's log and record.
struct CacheMessages {
  Strings warnings;
  Strings log_lines;
  double lost_seconds = 0;  // spent on an upload, or on a download that gave no wheel
};

// Does nothing if the stack has no shared cache. Safe to share among threads.
class SharedCache {
 public:
  // It is never written by a pull request, or if the stack file makes it read-only. An entry that `is_unwanted` accepts
  // counts as missing, and is replaced.
  SharedCache(stack::CacheSettings settings, bool may_store, std::function<bool(const CacheEntry&)> is_unwanted);

  // Only looks into a cache that is a folder, because `plan` does not use the network.
  std::optional<CacheEntry> peek(const std::string& key) const;
  // Puts the entry's wheel into `folder`, unless making it again is quicker.
  std::optional<CacheEntry> fetch(const std::string& key, const fs::path& folder, CacheMessages& messages);
  // Also trims a cache that has a limit.
  void store(const CacheEntry& entry, const fs::path& wheel, CacheMessages& messages);

 private:
  enum class Access { read, write };

  std::optional<CacheEntry> wanted_entry(store::Store& store, const std::string& key) const;
  // Runs `body`, unless an earlier access of that kind has failed. A failure becomes a warning.
  void access(Access kind, CacheMessages& messages, const std::function<void(store::Store&)>& body);

  stack::CacheSettings settings_;
  std::function<bool(const CacheEntry&)> is_unwanted_;
  Memo<std::unique_ptr<store::Store>> store_;  // opened on first use
  std::atomic<bool> readable_;
  std::atomic<bool> writable_;
};

}  // namespace wheelyard::cache
