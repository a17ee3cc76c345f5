#pragma once

// A source in a folder of the user's, which is only ever read.

#include <optional>
#include <string>
#include <vector>

#include "base/io/file.hpp"

namespace wheelyard::source {

// The git repository that a folder belongs to.
struct Enclosing {
  fs::path top;
  fs::path prefix;  // the folder, relative to `top`; empty if it is the top
};

// Nothing if there is none, or if it ignores the folder.
std::optional<Enclosing> enclosing_repository(const fs::path& folder);

// `left_out` holds absolute paths.
std::string folder_digest(const fs::path& folder, const std::vector<fs::path>& left_out);
// Copies the files to `target`/prefix, and gives `target` a repository like the enclosing one.
void copy_folder(const fs::path& folder, const std::vector<fs::path>& left_out, const fs::path& target);

}  // namespace wheelyard::source
