#pragma once

// Which files of a folder on this machine belong to a source.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/os/file_state.hpp"
#include "base/text/path_globs.hpp"
#include "source/repository.hpp"

namespace wheelyard::source {

// A file, a link, or a folder that exists even if it is empty.
struct ListedFile {
  std::string name;  // relative, with forward slashes
  os::FileState state;
  std::string from;  // the path of a file, or a link's target
};

struct FolderListing {
  fs::path root;
  std::optional<EnclosingRepository> enclosing;
  std::vector<ListedFile> files;   // sorted by name
  Strings repositories;            // nested git repositories
  std::set<std::string> replaced;  // links that were replaced by what they point to
  std::set<std::string> deleted;   // files that git tracks and the folder lacks
};

// The files that git does not ignore, less the absolute paths in `left_out`. With `only`, git has no say, and the files
// are those that it selects.
FolderListing list_folder(const fs::path& folder, const std::vector<fs::path>& left_out, const PathGlobs* only);

// By the paths as they are written. A folder is within itself.
bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace wheelyard::source
