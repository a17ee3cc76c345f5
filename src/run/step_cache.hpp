#pragma once

// The caches as a build or repair step uses them. A cache that cannot be written costs a warning, never the step.

#include <optional>

#include "run/context.hpp"

namespace wheelyard::run {

// Puts the cached wheel for these inputs into `folder`, and notes the hit in the step's record.
std::optional<cache::CacheEntry> fetch_cached(StepContext& step, const cache::Inputs& inputs, const fs::path& folder);
// Takes that note back, for a step that does its work after all.
void forgo_reuse(StepContext& step);

// Describes the wheel that the step has made.
cache::CacheEntry describe_wheel(const StepContext& step, cache::Inputs inputs, const fs::path& wheel);
void store_cached(StepContext& step, const cache::CacheEntry& entry, const fs::path& wheel);
// Notes that the step used this entry, which may be another step's.
void remember_use(StepContext& step, const cache::CacheEntry& entry);

}  // namespace wheelyard::run
