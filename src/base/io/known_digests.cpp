#include "base/io/known_digests.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/os/file_state.hpp"
#include "base/os/system.hpp"

namespace wheelyard {
namespace {

// Hashing a smaller file takes no longer than keeping a note of it.
constexpr uint64_t smallest_noted_file = 1 << 20;

fs::path digest_note(const os::FileState& state, const fs::path& cache) {
  return cache / known_digests_part / fmt::format("{}-{}", state.id, state.size);
}

void write_digest_note(const os::FileState& state, const std::string& sha256, const fs::path& cache) {
  std::error_code ignored;
  if (state.size < smallest_noted_file || !fs::is_directory(cache, ignored)) return;
  try {
    write_file_atomic(digest_note(state, cache), with_checksum(state.stamp() + " " + sha256));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a read-only cache only costs time
  }
}

}  // namespace

std::string known_sha256_hex(const fs::path& file, const fs::path& cache) {
  const os::FileState state = os::state_behind_links(file);
  if (state.size < smallest_noted_file || cache.empty()) return file_sha256_hex(file);
  const std::string stored = try_read_file(digest_note(state, cache)).value_or("");
  const std::string_view note = without_checksum(stored).value_or("");
  if (const std::string stamp = state.stamp() + " "; note.starts_with(stamp)) {
    return std::string(note.substr(stamp.size()));
  }
  const bool has_settled = state.has_settled(unix_now_ms());
  std::string sha256 = file_sha256_hex(file);
  if (has_settled) write_digest_note(state, sha256, cache);
  return sha256;
}

void note_sha256_hex(const fs::path& file, const std::string& sha256, const fs::path& cache) {
  write_digest_note(os::state_behind_links(file), sha256, cache);
}

}  // namespace wheelyard
