#include "publish/index/variants_writer.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "base/os/parallel.hpp"
#include "publish/index/transaction.hpp"
#include "publish/variants.hpp"

namespace wheelyard::publish {

void write_variants_files(store::Store& store, const Files& files, const Commit& commit) {
  // A file records the commits that listed and unlisted it, and no others.
  const bool may_change_any = commit.action == "yank" || commit.action == "unyank" || commit.action == "rebuild";
  std::set<packaging::Version> changed;
  for (const IndexFile& file : files) {
    if (contains(file.listings, commit.serial)) changed.insert(file.wheel.version);
  }
  const auto wanted = variants_files(files);
  std::set<std::string> seen;
  const auto is_due = [&](const IndexFile& file) {
    return file.is_listed() && file.variant && (may_change_any || changed.contains(file.wheel.version)) &&
           seen.insert(variants_key(file.wheel)).second;
  };
  const auto due = filtered(files, is_due, &IndexFile::wheel);
  parallel_for(due.size(), store::store_threads, [&](size_t i) {
    const std::string key = variants_key(due[i]);
    const auto stored = store.get(key);
    if (!stored || stored->bytes != wanted.at(key).text) update_variants_file(store, due[i]);
  });
}

void update_variants_file(store::Store& store, const packaging::WheelName& wheel) {
  const std::string key = variants_key(wheel);
  for (store::Contention contention(store.locate(key));;) {
    const auto stored = store.get(key);
    Files release;
    read_index(store, [&](IndexSnapshot& index) {
      index.require_state();
      const Files* files = index.lookup()(wheel.project());
      if (files != nullptr)
        release = filtered(*files, [&](const IndexFile& file) { return file.wheel.version == wheel.version; });
    });
    const auto wanted = variants_files(release);
    if (const auto file = wanted.find(key); file != wanted.end()) {
      if (stored && stored->bytes == file->second.text) return;
      if (!store.put_text(key, file->second.text, store::Put::in_place_of(stored))) contention.lost(stored);
    } else {
      const auto is_kept = [](const IndexFile& other) { return other.variant && !other.deleted; };
      if (!stored || std::ranges::any_of(release, is_kept)) return;
      store.remove(key);
    }
  }
}

}  // namespace wheelyard::publish
