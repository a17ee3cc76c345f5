#pragma once

// Keeps the stack's own changes to a copy of a source out of `git status`, so that a version from git is not marked as
// dirty by a patch or a placed source. What the user had changed still shows.

#include <set>
#include <string>
#include <vector>

#include "base/io/file.hpp"

namespace wheelyard::source {

class GitStatus {
 public:
  // Notes what git shows as changed in `folder`, if that is the top of a repository, and in its submodules. Those in
  // the folders `to_be_replaced` are left out.
  GitStatus(const fs::path& folder, const std::vector<fs::path>& to_be_replaced);

  // Makes git overlook all that has changed since.
  void hide_later_changes() const;

 private:
  struct Repository {
    fs::path top;
    std::set<std::string> changed;
  };

  void add(const fs::path& top, const std::vector<fs::path>& to_be_replaced);

  std::vector<Repository> repositories_;  // each after its submodules, whose changes show in it too
};

}  // namespace wheelyard::source
