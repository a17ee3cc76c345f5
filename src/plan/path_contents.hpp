#pragma once

// Digests of files and folders that a build reads in place, and stamps that show whether they were touched meanwhile.

#include <map>
#include <set>
#include <string>

#include "plan/path_search.hpp"
#include "source/file_digests.hpp"

namespace wheelyard::plan {

// They differ after any change, even one that was taken back.
struct PathStamps {
  std::string files;
  // These show a file that came and went. A folder that holds a skipped file has none, because that file changes it
  // too.
  std::map<std::string, std::string> folders;

  bool differ_from(const PathStamps& other) const;
};

struct PathContent {
  std::string digest;  // the same on every machine; empty if nothing is there
  PathStamps stamps;
  bool is_too_large = false;
  // With Reading::libraries: the names of the shared libraries, and a digest of all their bytes.
  Strings libraries;
  std::string libraries_digest;
};

// A folder beyond one of these is not followed.
constexpr size_t most_followed_files = 200'000;
constexpr uint64_t most_followed_bytes = 50'000'000'000;

// Links are followed. What is in `skipped` is left out of a folder, and so is what git, Python and wheelyard keep
// there.
PathContent content_of(const fs::path& path, Reading reading, const std::set<fs::path>& skipped,
                       source::FileDigests& digests);

}  // namespace wheelyard::plan
