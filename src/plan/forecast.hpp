#pragma once

#include <optional>
#include <string>

#include "cache/wheel_cache.hpp"
#include "plan/handover.hpp"
#include "plan/plan.hpp"
#include "plan/step_inputs.hpp"

namespace wheelyard::plan {

// Says of each build and repair step whether it will run, and why, and finds its peers. It changes nothing on disk.
// In a run it only guides the scheduler: each step decides anew, with the wheels that it then has.
void forecast(Plan& plan, const stack::Request& request, lock::InputResolver& resolver, const cache::WheelCache& cache,
              const Handover& handover);

cache::CacheSlot slot_of(const stack::PackageInCell& unit, Stage stage);

// Stands for a wheel as its build left it. Equal bytes from other inputs may need another repair, so it covers both.
std::string built_identity(const cache::CacheEntry& entry);

// Why the cache has no entry for these inputs, given the one that the step last used.
Strings miss_reasons(Stage stage, const std::optional<cache::CacheEntry>& last, const cache::Inputs& inputs);

// Whether a wheel of this name, built in the cell `from`, also serves the cell `to`.
bool wheel_serves(const std::string& file, const stack::Cell& from, const stack::Cell& to);
bool is_pure_wheel(const std::string& file);

// The wheel that an earlier job left for a package that this run only needs, if it is still the right one.
std::optional<FinishedWheel> reusable_product(const stack::Request& request, lock::InputResolver& resolver,
                                              const Handover& handover, const stack::PackageInCell& unit,
                                              const WheelIdentity& identity);

}  // namespace wheelyard::plan
