#pragma once

// Remote git repositories, read through an object cache that runs can share. Each repository has a folder NAME under
// the cache's git/, which whoever holds an exclusive FileLock on NAME.lock may remove.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/download.hpp"

namespace wheelyard::source {

bool is_full_commit(std::string_view text);

// The commit that `ref` names: a branch, a tag, a commit (it may be abbreviated), "pull/N", "pull/N/merge" or any
// "refs/...". An empty one is the remote's HEAD. A full commit is returned without asking the remote.
std::string resolve_ref(const std::string& url, const std::string& ref, const FetchOptions& options);

// The ref that the text of a pin file holds; `what` names the file in errors.
std::string parse_pin(std::string_view text, const std::string& what);

struct GitSource {
  std::string url;
  std::string commit;
  std::string ref;  // what the commit was found by, if known
  bool submodules = false;
};

// Makes `folder`, which must be missing or empty, a repository of depth 1 that does not depend on the cache.
void check_out(const GitSource& source, const fs::path& folder, const FetchOptions& options);
// Follows links, and looks into submodules if the source has them.
std::optional<std::string> read_git_file(const GitSource& source, const std::string& path, const FetchOptions& options);

struct Commit {
  std::string id;
  std::string author;
  int64_t time = 0;
  std::string subject;
};

// The first-parent commits after `good` up to and including `bad`, oldest first. Both are full commits. Only history is
// fetched, not files. Throws unless `good` is an ancestor of `bad`.
std::vector<Commit> list_commits(const std::string& url, const std::string& good, const std::string& bad,
                                 const FetchOptions& options);

}  // namespace wheelyard::source
