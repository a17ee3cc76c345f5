#pragma once

// Keeps what is slow to work out from some bytes, under a key that holds their digest.
//
//   <folder>/binaries/<hash of the key>     what was read from a binary, and the digests of unchanged files
//   <folder>/compressed/<hash of the key>   pieces of compressed libraries
//
// An entry is one file: its content, and then a CRC of its name and its content. It appears by one rename, and its time
// is that of its last use. The key also holds the digest of this program, so no other build reads the entry. Whatever
// goes wrong, a look-up is a miss and a write is left out.

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/io/file.hpp"

namespace wheelyard::zip {

// Safe to share among threads.
class ContentCache {
 public:
  enum class Part { binaries, compressed };
  static constexpr std::array<std::string_view, 2> part_names{"binaries", "compressed"};
  // For less content than this, doing the work again is as quick.
  static constexpr uint64_t smallest_content = 256 << 10;

  // Without `is_trusted` nothing is read, and what is there gets replaced. `sha256s` has the digests, in hex, of files
  // that the caller has verified. They stand in for stamps, which every new hard link changes.
  explicit ContentCache(fs::path folder, bool is_trusted = true, std::map<fs::path, std::string> sha256s = {})
      : folder_(std::move(folder)), is_trusted_(is_trusted), sha256s_(std::move(sha256s)) {}

  std::optional<std::string> get(Part part, std::string_view key) const;
  void put(Part part, std::string_view key, std::string_view content) const;

  // A text that the file has only while its content stays the same. Empty if there is none, as just after a write.
  std::string identity_of(const fs::path& file) const;
  // The SHA-256 of the source. It is read only once for each `identity` that is not empty.
  std::string digest(const std::string& identity, const ByteSource& source) const;
  // The same for a whole file.
  std::string digest(const ByteSource& file) const;

  // Removes the least recently used entries beyond the limit, and returns the bytes that they took.
  uint64_t trim(uint64_t max_size) const;

 private:
  const std::string& program_digest() const;
  fs::path path_of(Part part, std::string_view key) const;
  std::optional<std::string> read(const fs::path& path) const;
  void write(const fs::path& path, std::string_view content) const;
  void trim_now_and_then() const;

  fs::path folder_;
  bool is_trusted_;
  std::map<fs::path, std::string> sha256s_;
  mutable std::once_flag trimmed_;
};

}  // namespace wheelyard::zip
