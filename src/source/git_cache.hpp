#pragma once

// The cache's bare copies of remote repositories: fetching into them, locking them, and replacing damaged ones.

#include <optional>
#include <string>

#include "base/io/file_lock.hpp"
#include "source/git.hpp"

namespace wheelyard::source {

// The ref as a tag name, if it could be a version tag from which a build takes its version. Otherwise empty.
std::string version_tag_of(const std::string& ref);

// A bare repository in the cache, which nobody else changes or removes while this object holds it.
class CachedRepository {
 public:
  // A repository that has the files of the commit. With `refetch`, the cached copy is dropped first.
  static CachedRepository with_commit(const GitSource& source, const FetchOptions& options, bool refetch = false);
  // A repository that has the history of `commits`, or with none given, of all branches and tags. It has no files, if
  // the server can leave them out.
  static CachedRepository with_history(const std::string& url, const Strings& commits, const FetchOptions& options);

  enum class Fetch { if_missing, always, from_nothing };
  // A repository that has the history of the commit with its folders, and the tags that the remote had at the last
  // fetch. It has no file contents, if the server can leave them out.
  static CachedRepository with_ancestry(const GitSource& source, Fetch when, const FetchOptions& options);

  const fs::path& path() const { return path_; }
  // The arguments that run git in this repository. They name it with --git-dir, so that git never takes a repository in
  // a parent folder for a damaged one here.
  Strings command(const Strings& arguments) const;
  std::optional<std::string> try_git(const Strings& arguments) const;

 private:
  CachedRepository(const std::string& url, std::string_view suffix, const FetchOptions& options);
  void lock(FileLock::Mode mode);
  void prepare_to_write(std::string_view sample_id);
  void fetch_commit(const GitSource& source, const std::string& marker_ref, const FetchOptions& options);
  void fetch_ancestry(const GitSource& source, const std::string& marker_ref, const FetchOptions& options);

  fs::path path_;
  std::optional<FileLock> lock_;
};

}  // namespace wheelyard::source
