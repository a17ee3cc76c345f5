#pragma once

// Remembers the SHA-256 of large files in the cache, so that an unchanged one is not read again.

#include <string>

#include "base/io/file.hpp"

namespace wheelyard {

// The part of the cache that holds them.
inline constexpr const char* known_digests_part = "digests";

// Like file_sha256_hex. A file counts as unchanged while it has the same os::FileState::stamp. Nothing is remembered in
// a `cache` that is empty, missing or read-only.
std::string known_sha256_hex(const fs::path& file, const fs::path& cache);
// For a file that the caller has just written, moved or linked, which changes its stamp.
void note_sha256_hex(const fs::path& file, const std::string& sha256, const fs::path& cache);

}  // namespace wheelyard
