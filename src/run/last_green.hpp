#pragma once

// The lock of the last run in which the whole stack passed, and how the sources have changed since.

#include <optional>
#include <string>
#include <vector>

#include "lock/input_resolver.hpp"
#include "plan/handover.hpp"
#include "plan/plan.hpp"

namespace wheelyard::run {

// The one that a run left in this folder, else the one that was last published. Throws if there is none.
std::string last_green_lock(const stack::Stack& stack, const std::vector<stack::Cell>& cells);

// Saves the lock of a green run, and links to the wheels that a later failure is to be compared with.
void save_last_green(const stack::Stack& stack, const stack::Lock& lock, const plan::Plan& plan,
                     const plan::WheelsByCell& wheels);

// The package's entry, even if the stack asked for it by another ref when the lock was made.
std::optional<stack::LockedSource> source_in_lock(const stack::Lock& green, const stack::PackageInCell& package);

// Safe to share among threads.
class UpstreamHistory {
 public:
  UpstreamHistory(const stack::Request& request, lock::InputResolver& resolver)
      : request_(request), resolver_(resolver) {}

  // For each need whose source differs from that in the last green lock. Empty if there is no such lock.
  std::vector<report::UpstreamRange> changes_for(const stack::PackageInCell& package);
  // The package's wheel in that run: from this folder, from where the lock took it, or from a destination. It may be
  // downloaded into `scratch`. Empty if none of them has it.
  fs::path green_wheel(const stack::PackageInCell& package, const std::string& project, const fs::path& scratch);

 private:
  const std::optional<stack::Lock>& green_lock();
  bool stays_off_buckets() const;

  const stack::Request& request_;
  lock::InputResolver& resolver_;
  Memo<std::optional<stack::Lock>> last_green_;  // read on first use
};

}  // namespace wheelyard::run
