#pragma once

// The local wheel cache and the shared one, used as one. A cache that cannot be written causes a warning, and never
// fails a step.

#include <optional>
#include <string>

#include "cache/cache_folder.hpp"
#include "cache/shared_cache.hpp"
#include "cache/wheel_cache.hpp"

namespace wheelyard::cache {

// Safe to share among threads.
class Caches {
 public:
  struct Hit {
    CacheEntry entry;
    report::Reuse source;  // which of the two had it
  };

  // Without `may_store`, as in an incremental run, neither cache is written. With `fresh`, neither is read.
  Caches(const stack::CacheSettings& settings, bool may_store, bool fresh);
  Caches(const Caches&) = delete;
  Caches& operator=(const Caches&) = delete;

  // Changes nothing, reads no wheel and does not use the network.
  std::optional<CacheEntry> peek(const std::string& key) const;
  // Puts the entry's wheel into `folder`, if its checksum is right.
  std::optional<Hit> fetch(const std::string& key, const fs::path& folder, CacheMessages& messages);
  void store(const CacheEntry& entry, const fs::path& wheel, CacheMessages& messages);
  // Notes that a step could not make the wheel of these inputs. If that was a fresh attempt, no later run on this
  // machine takes the wheel that it was to replace.
  void note_failure(const CacheSlot& slot, const Inputs& inputs) const;

  std::optional<CacheEntry> latest(const CacheSlot& slot) const { return local_.latest(slot); }
  // Notes that the slot's step used this entry, which another step may have made.
  void set_latest(const CacheSlot& slot, const CacheEntry& entry) const;

  // Brings the local cache down to its limit.
  void trim() const { local_.trim(max_size_); }

 private:
  void store_locally(const CacheEntry& entry, const fs::path& wheel, CacheMessages& messages) const;

  WheelCache local_;
  SharedCache shared_;
  uint64_t max_size_;
  bool may_store_;
  bool fresh_;
};

}  // namespace wheelyard::cache
