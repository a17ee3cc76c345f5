#pragma once

// Whether a build, a repair, an sdist or a test does its work. `plan` and `run` both call `decide`, on facts from
// plan/facts.hpp. They differ only in when they call it: `run` does so once the earlier steps have ended.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cache/cache_entry.hpp"
#include "plan/plan.hpp"

namespace wheelyard::plan {

// What it would take to repair a built wheel that this step does not build.
struct RepairFacts {
  bool needs_build_tree = false;  // its last repair bundled a library that only the build's folders had
  bool has_build_tree = false;    // those folders are still there
  bool is_done = false;           // the cache or another cell has the repaired wheel
};

// The build of the same package in an earlier cell.
struct PeerFacts {
  std::string cell;
  bool has_same_key = false;
  bool has_same_inputs = false;  // those that count for sharing
  std::optional<bool> tags_fit;  // nothing until the peer has built a wheel once
  RepairFacts repair;
};

struct Facts {
  cache::Inputs inputs;  // of the step's key
  // The unresolved inputs that are wheels which this run is sure to make, each with the name to show for it.
  std::map<std::string, std::string> wheels_to_be_made;
  std::optional<cache::CacheEntry> cached;     // the entry with that key
  std::optional<cache::CacheEntry> last_used;  // by this step, in an earlier run
  bool is_handed_over = false;                 // an earlier job left the finished wheel, and it is still right
  Strings not_from_cache;                      // why `cached` is not used even if there is such an entry

  // Of a build.
  std::vector<PeerFacts> peers;  // in the order of PlannedStep::peers
  RepairFacts repair_of_cached;

  // Of a repair.
  bool was_just_built = false;
  bool builder_repairs_alike = false;  // the cell that built the wheel repairs it just as this one would
  Strings changed_libraries;           // why what `cached` bundled or linked to is now different

  // Of a test.
  std::optional<std::string> test_key;  // nothing if its result may not be reused
  std::optional<report::StepRecord> earlier_pass;
};

struct Decision {
  Action action = Action::run;  // run, reuse or share; in a plan also unresolved
  Strings reasons;
  Strings unresolved;          // what is not known yet, and may change the action
  std::optional<size_t> peer;  // of a shared build: its index in Facts::peers
};

// A pure function.
Decision decide(const PlannedStep& step, const Facts& facts);

}  // namespace wheelyard::plan
