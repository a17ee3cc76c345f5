#pragma once

// The local cache of built and repaired wheels, by the key of their inputs.
//
//   <folder>/v1/entries/<key>/entry   a line with the SHA-256 of the rest, then JSON; its time is that of the last use
//   <folder>/v1/entries/<key>/*.whl
//   <folder>/v1/latest/<slot>         a copy of the entry last used for a step, to tell what has changed since
//   <folder>/v1/cleaned/<package>     when `cache clean` last named the package
//
// An entry appears and disappears by one rename, and a reader checks its own link or copy of the wheel.
// So runs share the cache without locks, and whatever is damaged or vanishes is a miss.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "cache/cache_entry.hpp"

namespace wheelyard::cache {

class WheelCache {
 public:
  struct Listed {
    std::string key;
    std::optional<CacheEntry> entry;  // nothing if it is damaged
    uint64_t size = 0;
    int64_t last_used = 0;  // seconds since 1970
  };

  explicit WheelCache(const fs::path& folder) : root_(folder / "v1") {}

  // Changes nothing, and does not read the wheel.
  std::optional<CacheEntry> peek(const std::string& key) const;
  // Puts the entry's wheel into `folder`, if its bytes are right. A damaged entry is removed.
  std::optional<CacheEntry> fetch(const std::string& key, const fs::path& folder) const;
  // Replaces any entry with the same key. Throws if the cache cannot be written.
  void store(const CacheEntry& entry, const fs::path& wheel) const;

  // The entry that the step last used, even if it has left the cache since.
  std::optional<CacheEntry> latest(const CacheSlot& slot) const;
  void remember(const CacheSlot& slot, const CacheEntry& entry) const;
  void forget() const {
    for (const char* notes : {"latest", "cleaned"}) remove_tree(root_ / notes);
  }

  // Notes that the package's wheels so far are unwanted, so that a shared cache does not bring them back.
  void disown(const std::string& package) const;
  bool is_disowned(const CacheEntry& entry) const;

  // The most recently used first.
  std::vector<Listed> list() const;
  void remove(const std::string& key) const;
  // Removes what killed runs left, and the least recently used entries beyond the limit, which it returns.
  std::vector<Listed> trim(uint64_t max_size) const;

 private:
  fs::path entry_folder(const std::string& key) const { return root_ / "entries" / key; }
  fs::path slot_file(const CacheSlot& slot) const;
  fs::path scratch_folder() const;

  fs::path root_;
};

}  // namespace wheelyard::cache
