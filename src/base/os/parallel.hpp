#pragma once

// Counting the cores that this process may use, and running work on them.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>

namespace wheelyard {

// How many cores this process may use, given its affinity mask and its cgroup's CPU quota.
unsigned core_count();
// The tightest quota of this process's cgroup and its ancestors, in cores, rounded up. A container is limited this way,
// while it still sees all the cores of the machine. /proc and /sys are looked up under `root`.
std::optional<unsigned> cgroup_core_limit(const std::filesystem::path& root = "/");

// Calls `body(i)` for each i below `count`, started in order, on up to `threads` threads (0: one per core).
// After a failure no more are started, and the failure with the lowest index is thrown.
void parallel_for(size_t count, unsigned threads, const std::function<void(size_t)>& body);

// Runs `produce(i)` in parallel and the functions that it returns one at a time, in order of i. At most `window` of
// them exist at once, which bounds the memory that they hold.
void ordered_pipeline(size_t count, unsigned threads, size_t window,
                      const std::function<std::function<void()>(size_t)>& produce);

}  // namespace wheelyard
