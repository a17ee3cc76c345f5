#pragma once

// The lock of the last run in which the whole stack passed.

#include <optional>
#include <string>
#include <vector>

#include "run/context.hpp"

namespace wheelyard::run {

// The one that a run left in this folder, else the one that was last published. Throws if there is none.
std::string last_green_lock(const stack::Stack& stack, const std::vector<stack::Cell>& cells);

// How the sources that the step's unit needs have moved since then; nothing if there is no such lock.
std::vector<report::UpstreamRange> upstream_changes(StepContext& step);

}  // namespace wheelyard::run
