#pragma once

// The CPU quota that Linux's control groups set. Containers and Kubernetes pods are limited this way, while they still
// see all the cores of the machine.

#include <filesystem>
#include <optional>

namespace wheelyard {

// The tightest quota of this process's cgroup and its ancestors, in cores, rounded up. Nothing if there is no quota.
// /proc and /sys are looked up under `root`.
std::optional<unsigned> cgroup_core_limit(const std::filesystem::path& root = "/");

}  // namespace wheelyard
