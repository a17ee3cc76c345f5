#pragma once

// Decides which sources get their git history, freezes the tags that their builds see, and describes those for the
// cache key.

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/memo.hpp"
#include "lock/git_use.hpp"
#include "source/git_history.hpp"
#include "stack/lock.hpp"

namespace wheelyard::lock {

// Each look-up is made once. Safe to share among threads.
class GitHistories {
 public:
  GitHistories(Sources& sources, const stack::Stack& stack) : sources_(sources), stack_(stack) {}

  // Starts from a lock's entries. If that lock `is_complete`, a missing entry causes a warning.
  void start_from(const stack::Lock& lock, bool is_complete);
  // Those given, and those found so far.
  std::map<std::string, stack::LockedHistory> entries() const;

  // Empty only when offline.
  const std::optional<GitUse>& use(const stack::PackageInCell& package);
  // What the checkout of a git source is given. Empty if one commit is enough for its build, or when offline.
  std::optional<source::GitHistory> of_git_source(const stack::PackageInCell& package);
  // Empty unless the source is a folder in a repository.
  const std::optional<source::CheckoutState>& of_folder(const stack::PackageInCell& package);

  // For the build's cache key: what git may tell it about each source that it reads. Empty only when offline.
  std::optional<Strings> seen_by_build(const stack::PackageInCell& package);

 private:
  std::optional<stack::LockedHistory> locked(const stack::PackageInCell& package, const std::string& commit);
  std::optional<Strings> seen_in(const stack::PackageInCell& package);

  Sources& sources_;
  const stack::Stack& stack_;
  bool lock_is_complete_ = false;
  mutable std::mutex mutex_;
  std::map<std::string, stack::LockedHistory> entries_;
  Memo<std::optional<stack::LockedHistory>> locked_;
  Memo<std::optional<GitUse>> uses_;
  Memo<std::optional<source::CheckoutState>> folders_;
  Memo<std::optional<Strings>> seen_;
};

}  // namespace wheelyard::lock
