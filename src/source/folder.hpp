#pragma once

// Hashes and copies a source that is a folder on this machine. The folder itself is never written to.

#include <optional>
#include <string>
#include <vector>

#include "base/io/file.hpp"

namespace wheelyard::source {

// The git repository that a folder belongs to.
struct EnclosingRepository {
  fs::path top;
  fs::path prefix;  // the folder, relative to `top`; empty if it is the top
};

// Nothing if the folder is in no repository, or if the repository ignores it.
std::optional<EnclosingRepository> enclosing_repository(const fs::path& folder);

// A digest of the files that `copy_folder` would copy. `left_out` holds absolute paths to skip.
std::string folder_digest(const fs::path& folder, const std::vector<fs::path>& left_out);
// Copies the files. If the folder is in a repository, they go to `target`/prefix, and `target` gets a copy of the
// repository.
void copy_folder(const fs::path& folder, const std::vector<fs::path>& left_out, const fs::path& target);

}  // namespace wheelyard::source
