#include "cache/wheel_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/os/system.hpp"

namespace wheelyard::cache {
namespace {

std::optional<CacheEntry> read_entry(const fs::path& path) {
  try {
    return parse_entry(try_read_file(path).value_or(""));
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Other runs add and remove entries while a folder is being listed, so errors are ignored.
std::vector<fs::path> children_of(const fs::path& folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    children.push_back(it->path());
  }
  return children;
}

int64_t seconds_of(fs::file_time_type time) {
  return std::chrono::duration_cast<std::chrono::seconds>(fs::file_time_type::clock::to_sys(time).time_since_epoch())
      .count();
}

}  // namespace

fs::path WheelCache::slot_file(const CacheSlot& slot) const {
  return root_ / "latest" / fmt::format("{}.{}.{}", slot.package, slot.cell, slot.stage);
}

fs::path WheelCache::scratch_folder() const {
  make_folders(root_ / "scratch");
  return root_ / "scratch";
}

std::optional<CacheEntry> WheelCache::peek(const std::string& key) const {
  auto entry = read_entry(entry_folder(key) / "entry");
  std::error_code error;
  if (!entry || entry->key() != key || fs::file_size(entry_folder(key) / entry->file, error) != entry->size) return {};
  return entry;
}

std::optional<CacheEntry> WheelCache::fetch(const std::string& key, const fs::path& folder) const {
  auto entry = peek(key);
  if (!entry) return std::nullopt;
  const fs::path wheel = folder / entry->file;
  std::error_code ignored;
  try {
    link_or_copy(entry_folder(key) / entry->file, wheel);
    if (file_sha256_hex(wheel) == entry->sha256) {
      fs::last_write_time(entry_folder(key) / "entry", fs::file_time_type::clock::now(), ignored);
      return entry;
    }
    fs::remove(wheel, ignored);
    remove(key);
  } catch (const Error&) {
    fs::remove(wheel, ignored);
  }
  return std::nullopt;
}

void WheelCache::store(const CacheEntry& entry, const fs::path& wheel) const {
  const std::string key = entry.key();
  const TempDir scratch(scratch_folder());
  const fs::path staged = scratch.path() / "new";
  link_or_copy(wheel, staged / entry.file);
  write_file_atomic(staged / "entry", format_entry(entry));
  make_folders(root_ / "entries");
  std::error_code error;
  error = os::rename(entry_folder(key), scratch.path() / "old");
  error = os::rename(staged, entry_folder(key));
  // Losing a race is fine: the winner stored a wheel from the same inputs.
  if (error && error != std::errc::directory_not_empty && error != std::errc::file_exists) {
    throw os_error("cannot write " + entry_folder(key).string(), error);
  }
}

std::optional<CacheEntry> WheelCache::latest(const CacheSlot& slot) const {
  return read_entry(slot_file(slot));
}

void WheelCache::remember(const CacheSlot& slot, const CacheEntry& entry) const {
  write_file_atomic(slot_file(slot), format_entry(entry));
}

void WheelCache::disown(const std::string& package) const {
  write_file_atomic(root_ / "cleaned" / sha256_hex(package), std::to_string(unix_now_ms()));
}

bool WheelCache::is_disowned(const CacheEntry& entry) const {
  const auto time = parse_unsigned(try_read_file(root_ / "cleaned" / sha256_hex(entry.slot.package)).value_or(""));
  return time && std::cmp_less_equal(entry.made_ms, *time);
}

std::vector<WheelCache::Listed> WheelCache::list() const {
  std::vector<std::pair<fs::file_time_type, Listed>> found;
  for (const fs::path& folder : children_of(root_ / "entries")) {
    Listed listed{.key = folder.filename().string(), .entry = peek(folder.filename().string())};
    std::error_code error;
    for (const fs::path& file : children_of(folder)) {
      const uint64_t size = fs::file_size(file, error);
      if (!error) listed.size += size;
    }
    const auto time = fs::last_write_time(folder / "entry", error);
    if (!error) listed.last_used = seconds_of(time);
    found.emplace_back(time, std::move(listed));
  }
  std::ranges::sort(found, [](const auto& a, const auto& b) { return a.first > b.first; });
  return mapped(found, [](auto& timed) { return std::move(timed.second); });
}

void WheelCache::remove(const std::string& key) const {
  const TempDir scratch(scratch_folder());
  const std::error_code error = os::rename(entry_folder(key), scratch.path() / "old");
  if (error && error != std::errc::no_such_file_or_directory) {
    throw os_error("cannot remove " + entry_folder(key).string(), error);
  }
}

std::vector<WheelCache::Listed> WheelCache::trim(uint64_t max_size) const {
  const auto abandoned = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (const fs::path& folder : children_of(root_ / "scratch")) {
    std::error_code error;
    if (fs::last_write_time(folder, error) < abandoned && !error) error = os::remove_tree(folder);
  }
  std::vector<Listed> removed;
  uint64_t kept = 0;
  for (Listed& listed : list()) {
    if (listed.entry && kept + listed.size <= max_size) {
      kept += listed.size;
    } else {
      remove(listed.key);
      removed.push_back(std::move(listed));
    }
  }
  return removed;
}

}  // namespace wheelyard::cache
