#pragma once

// Reads remote git repositories through a cache that concurrent runs share. Each repository has a folder NAME under the
// cache's git/. A process may remove that folder while it holds an exclusive FileLock on NAME.lock.

#include <cstdint>
#include <map>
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
  std::string ref;  // the branch or tag that the commit was resolved from, if known
  bool submodules = false;
};

// Checks the commit out in `folder`, which must be missing or empty. The result is a shallow repository that does not
// depend on the cache.
void check_out(const GitSource& source, const fs::path& folder, const FetchOptions& options);
// One file of the commit. It follows symbolic links, and looks into submodules if the source uses them.
std::optional<std::string> read_git_file(const GitSource& source, const std::string& path, const FetchOptions& options);

struct InnerRepository {
  GitSource source;
  fs::path folder;  // relative to the outermost repository
};

// The innermost submodule that holds the folder `path` of the source. If there is none, it is the source itself.
InnerRepository repository_holding(const GitSource& source, const std::string& path, const FetchOptions& options);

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
// Of the last `count` first-parent commits up to `last`, those that change a file with one of these names, in any
// folder, each with the names. Only the folders of those commits are fetched.
std::map<std::string, Strings> commits_changing(const std::string& url, const std::string& last, size_t count,
                                                const Strings& names, const FetchOptions& options);

}  // namespace wheelyard::source
