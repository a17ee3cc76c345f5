#pragma once

// What a published file was built from. Builds are rarely reproducible, so an index stores this beside each file, and
// a rebuilt wheel of the same origin counts as already published.

#include <map>
#include <string>

#include "base/memo.hpp"
#include "cache/cache_entry.hpp"
#include "lock/input_resolver.hpp"
#include "plan/handover.hpp"
#include "plan/surroundings.hpp"

namespace wheelyard::plan {

// The first two are digests, separated by spaces: see publish::is_same_origin.
struct Origin {
  std::string stored;    // goes into the index
  std::string accepted;  // only compared with what the index has
  // A digest of each input that `stored` stands for, by name, and one of them all. The first also has the wheel's
  // tools, which may differ within one origin.
  std::map<std::string, std::string> inputs;
  std::string recipe;
};

// For FinishedWheel::locked_sources.
std::string digest_of_lock_and_sources(lock::InputResolver& resolver, const stack::PackageInCell& package,
                                       const std::string& lock_id);

// Sets the wheel's `surroundings` and `tools`, from those of its build and from what its record says is bundled.
void add_machine_inputs(FinishedWheel& wheel, const Surroundings& surroundings, const cache::CacheEntry& built);

// Safe to share among threads.
class OriginFinder {
 public:
  explicit OriginFinder(lock::InputResolver& resolver) : resolver_(resolver) {}

  // `wheels` has the package's wheel and those of its needs.
  Origin origin_of(const stack::PackageInCell& package, const CellWheels& wheels);

 private:
  const std::string& settings_in_all_cells(const std::string& package);

  lock::InputResolver& resolver_;
  Memo<std::string> settings_digests_;
};

}  // namespace wheelyard::plan
