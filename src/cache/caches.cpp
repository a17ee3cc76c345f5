#include "cache/caches.hpp"

#include "base/error.hpp"

namespace wheelyard::cache {

Caches::Caches(const stack::CacheSettings& settings, bool may_store, bool fresh)
    : local_(cache_folder()),
      shared_(settings, may_store, [this](const CacheEntry& entry) { return fresh_ || local_.is_disowned(entry); }),
      max_size_(settings.max_size),
      may_store_(may_store),
      fresh_(fresh) {}

std::optional<CacheEntry> Caches::peek(const std::string& key) const {
  if (fresh_) return std::nullopt;
  auto entry = local_.peek(key);
  return entry ? entry : shared_.peek(key);
}

std::optional<Caches::Hit> Caches::fetch(const std::string& key, const fs::path& folder, CacheMessages& messages) {
  if (fresh_) return std::nullopt;
  if (auto entry = local_.fetch(key, folder)) return Hit{std::move(*entry), report::Reuse::cache};
  auto entry = shared_.fetch(key, folder, messages);
  if (!entry) return std::nullopt;
  store_locally(*entry, folder / entry->file, messages);
  return Hit{std::move(*entry), report::Reuse::shared_cache};
}

void Caches::store(const CacheEntry& entry, const fs::path& wheel, CacheMessages& messages) {
  store_locally(entry, wheel, messages);
  shared_.store(entry, wheel, messages);
}

void Caches::store_locally(const CacheEntry& entry, const fs::path& wheel, CacheMessages& messages) const {
  try {
    if (may_store_) local_.store(entry, wheel);
  } catch (const Error& error) {
    messages.warnings.push_back(std::string("the wheel is not cached: ") + error.what());
  }
}

void Caches::note_failure(const CacheSlot& slot, const Inputs& inputs) const {
  if (!fresh_) return;
  try {
    local_.disown(slot.package);
    local_.remove(inputs.key());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the step's own error is the one to report
  }
}

void Caches::set_latest(const CacheSlot& slot, const CacheEntry& entry) const {
  try {
    if (may_store_) local_.remember(slot, entry);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a read-only cache can still be read
  }
}

}  // namespace wheelyard::cache
