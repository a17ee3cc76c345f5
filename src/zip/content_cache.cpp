#include "zip/content_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <system_error>
#include <vector>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/os/file_state.hpp"
#include "base/os/own_program.hpp"
#include "base/os/system.hpp"
#include "base/version.hpp"
#include "zip/deflate.hpp"

namespace wheelyard::zip {
namespace {

constexpr size_t entry_crc_size = 4;
constexpr uint64_t max_entry_size = 1 << 30;
// The work itself may need the same disk.
constexpr uint64_t room_to_leave = uint64_t{2} << 30;
// The commands on wheels have no `cache.max-size`.
constexpr uint64_t max_content_cache_size = 10'000'000'000;

std::string entry_crc(const fs::path& path, std::string_view content) {
  return encode_uint(update_crc(update_crc(0, path.filename().string()), content), entry_crc_size);
}

}  // namespace

std::optional<std::string> ContentCache::get(Part part, std::string_view key) const {
  if (program_digest().empty()) return std::nullopt;
  return read(path_of(part, program_digest() + std::string(key)));
}

void ContentCache::put(Part part, std::string_view key, std::string_view content) const {
  if (!program_digest().empty()) write(path_of(part, program_digest() + std::string(key)), content);
}

std::string ContentCache::identity_of(const fs::path& file) const {
  if (const auto known = sha256s_.find(file); known != sha256s_.end() && !known->second.empty()) return known->second;
  const os::FileState state = os::state_behind_links(file);
  // Images and archives that are made to be reproducible give all their files one time in 1970 or 1980.
  constexpr int64_t year_2000 = 946'684'800'000'000'000;
  const bool tells_changes =
      state.kind == os::FileState::Kind::file && state.changed > year_2000 && state.has_settled(unix_now_ms());
  return tells_changes ? state.stamp() : "";
}

std::string ContentCache::digest(const std::string& identity, const ByteSource& source) const {
  if (identity.empty()) return sha256(source);
  const fs::path note = path_of(Part::binaries, "the SHA-256 of " + identity);
  if (auto known = read(note)) return std::move(*known);
  std::string computed = sha256(source);
  write(note, computed);
  return computed;
}

std::string ContentCache::digest(const ByteSource& file) const {
  const auto* on_host = dynamic_cast<const InputFile*>(&file);
  const std::string identity =
      on_host != nullptr && file.size() >= smallest_content ? identity_of(on_host->path()) : "";
  if (identity.empty()) return sha256(file);
  // What was opened before the stamp was taken may have been replaced since.
  const InputFile stamped(on_host->path());
  // A stamp does not tell two file systems apart. The start of a binary has its build's identifier.
  const uint32_t start = update_crc(0, stamped.read(0, std::min<uint64_t>(stamped.size(), window_size), "its start"));
  return digest(fmt::format("{} {}", identity, start), stamped);
}

uint64_t ContentCache::trim(uint64_t max_size) const {
  std::vector<std::pair<os::FileState, fs::path>> entries;
  for (const std::string_view part : part_names) {
    std::error_code error;
    for (fs::directory_iterator next(folder_ / part, error), end; !error && next != end; next.increment(error))
      entries.emplace_back(os::state_of(next->path()), next->path());
  }
  std::ranges::sort(entries, std::greater(), [](const auto& entry) { return entry.first.modified; });
  uint64_t total = 0;
  uint64_t freed = 0;
  for (const auto& [state, path] : entries) {
    std::error_code ignored;
    total += state.size;
    if (total > max_size && fs::remove(path, ignored)) freed += state.size;
  }
  return freed;
}

// Empty if the program's file cannot be read.
const std::string& ContentCache::program_digest() const {
  static const std::string known = [this]() -> std::string {
    try {
      return digest(InputFile(os::own_program())) + std::string(program_version()) + '\0';
    } catch (const Error&) {
      return "";
    }
  }();
  return known;
}

fs::path ContentCache::path_of(Part part, std::string_view key) const {
  return folder_ / part_names.at(static_cast<size_t>(part)) / sha256_hex(key).substr(0, 40);
}

std::optional<std::string> ContentCache::read(const fs::path& path) const {
  std::error_code ignored;
  if (!is_trusted_ || !fs::is_regular_file(path, ignored)) return std::nullopt;
  try {
    const InputFile file(path);
    if (file.size() < entry_crc_size || file.size() > max_entry_size) return std::nullopt;
    const uint64_t size = file.size() - entry_crc_size;
    std::string content = file.read(0, size, "an entry");
    if (file.read(size, entry_crc_size, "its CRC") != entry_crc(path, content)) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return content;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void ContentCache::write(const fs::path& path, std::string_view content) const {
  std::call_once(trimmed_, [this] { trim_now_and_then(); });
  try {
    make_folders(path.parent_path());
    std::error_code ignored;
    if (fs::space(path.parent_path(), ignored).available < room_to_leave) {
      fs::remove(path, ignored);  // it was to be replaced
      return;
    }
    AtomicFile file(path);
    file.append(content);
    file.append(entry_crc(path, content));
    file.commit();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a cache that cannot be written only costs time
  }
}

void ContentCache::trim_now_and_then() const {
  const fs::path note = path_of(Part::binaries, "the last trim");
  const int64_t last = os::state_of(note).modified / 1'000'000'000;
  constexpr int64_t seconds_between = 600;
  if (last <= unix_now() && unix_now() < last + seconds_between) return;
  try {
    write_file_atomic(note, std::string_view());
    trim(max_content_cache_size);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it cannot be written, so it does not grow
  }
}

}  // namespace wheelyard::zip
