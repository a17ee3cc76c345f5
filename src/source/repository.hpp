#pragma once

// The git repository that a folder on this machine belongs to, as it stood at one moment. It is never written to.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/io/file.hpp"

namespace wheelyard::source {

struct EnclosingRepository {
  fs::path top;
  fs::path prefix;  // the folder, relative to `top`; empty if it is the top
};

// Nothing if the folder is in no repository, or if the repository ignores it.
std::optional<EnclosingRepository> enclosing_repository(const fs::path& folder);

// Keeps git from showing the tracked files that `is_hidden` accepts as changed or deleted.
void hide_changes(const fs::path& work_tree, const std::function<bool(const std::string&)>& is_hidden);

// HEAD, the refs and the index. Objects never change, so they are taken only when a copy is made.
class RepositoryState {
 public:
  explicit RepositoryState(const fs::path& work_tree);

  // Empty before the first commit.
  const std::string& commit() const { return commit_; }
  // As `git describe` gives it.
  std::string description() const;
  // Covers the commit, the branch, the tags, the depth and what is staged.
  std::string digest() const;
  // Gives `copy`, which holds files of the work tree, this history, so that `git describe` works in a build. Then it
  // calls `hide_changes`.
  void copy_to(const fs::path& copy, const std::function<bool(const std::string&)>& is_hidden) const;

 private:
  void write_index(const fs::path& git_folder) const;

  fs::path work_tree_;
  fs::path objects_;
  std::string commit_;
  std::string head_;  // as in the file HEAD
  std::string refs_;  // as in packed-refs
  std::optional<std::string> shallow_;
  std::map<std::string, std::string> index_files_;
  fs::file_time_type index_time_;
};

}  // namespace wheelyard::source
