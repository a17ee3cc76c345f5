#pragma once

// The history and the tags from which a build works out its version: reading them, and giving them to a checkout.

#include <map>
#include <optional>
#include <string>

#include "source/git.hpp"

namespace wheelyard::source {

// All that `git describe` and its kind can learn about a commit, beyond what its id fixes.
struct GitHistory {
  // The tags on the commit and on its ancestors. A value is the tag's commit. That of an annotated tag is followed by a
  // space and the tag's time in seconds, by which git chooses among the tags of one commit.
  std::map<std::string, std::string> tags;
  Strings cut_at;      // the commits whose parents a shallow repository lacks
  std::string branch;  // empty for a detached HEAD
  // The folder that is built. If it lies in a submodule, the history is that of the submodule.
  std::string subdirectory;
};

// Asks the remote for today's tags. It fetches history without file contents, and leaves `branch` empty.
GitHistory look_up_history(const GitSource& source, const std::string& subdirectory, const FetchOptions& options);
// Gives the result of `check_out` the commit's ancestors and just these tags, whatever tags the remote has by now. The
// checkout still does not depend on the cache.
void add_history(const GitSource& source, const GitHistory& history, const fs::path& folder,
                 const FetchOptions& options);

// What git says about a folder on this machine, beyond what the folder's files fix.
struct CheckoutState {
  fs::path top;
  std::string commit;
  GitHistory history;
  bool is_cut_before_a_tag = false;  // so the tag, or the distance to it, is not known
  bool has_staged_or_deleted_files = false;
};

// Nothing if the folder is in no repository, or that has no commit.
std::optional<CheckoutState> checkout_state(const fs::path& folder);

// Whether the name has a digit. Tools that look for a version pass over other tags.
bool may_be_version_tag(const std::string& name);

}  // namespace wheelyard::source
