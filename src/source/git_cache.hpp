#pragma once

#include <optional>
#include <string>

#include "base/io/file_lock.hpp"
#include "source/git.hpp"

namespace wheelyard::source {

// The tag that a ref may name, and whose name a build may then take its version from; else empty.
std::string version_tag_of(const std::string& ref);

// A bare repository in the cache, which nobody else changes or removes while this object holds it.
class CachedRepository {
 public:
  // One that has the files of the commit. With `afresh`, what the cache had of the repository is dropped first.
  static CachedRepository with_commit(const GitSource& source, const FetchOptions& options, bool afresh = false);
  // One that has the commits of all branches and tags and the history of `commits`, but where possible no files.
  static CachedRepository with_history(const std::string& url, const Strings& commits, const FetchOptions& options);

  const fs::path& path() const { return path_; }
  // Runs git in it. It is named, not discovered, so that a damaged one is never mistaken for a repository around it.
  Strings command(const Strings& arguments) const;
  std::optional<std::string> ask(const Strings& arguments) const;

 private:
  CachedRepository(const std::string& url, std::string_view suffix, const FetchOptions& options);
  void lock(FileLock::Mode mode);
  void prepare_to_write(std::string_view sample_id);
  void fetch_commit(const GitSource& source, const std::string& mark, const FetchOptions& options);

  fs::path path_;
  std::optional<FileLock> lock_;
};

}  // namespace wheelyard::source
