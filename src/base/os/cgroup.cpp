#include "base/os/cgroup.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <string>

#include "base/text/text.hpp"

namespace wheelyard {
namespace {

// Version 2 has "QUOTA PERIOD" in one file, and version 1 has a file for each. "max" and -1 mean that there is no
// quota.
std::optional<unsigned> core_limit_of_cgroup(const std::filesystem::path& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(folder / "cpu.max") >> quota >> period;
  std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
  std::ifstream(folder / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<unsigned>(std::min<int64_t>((quota - 1) / period + 1, UINT_MAX));
}

}  // namespace

std::optional<unsigned> cgroup_core_limit(const std::filesystem::path& root) {
  std::optional<unsigned> tightest;
  // Each line is "ID:CONTROLLERS:PATH". Version 2 names no controllers.
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && !contains(split(controllers, ','), "cpu")) continue;
    // The walk starts at the mount itself, because a container may have its own cgroup mounted there, whatever PATH
    // says.
    std::filesystem::path folder = root / (controllers.empty() ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (const std::string& name : split(path, '/')) {
      folder /= name;
      const auto limit = core_limit_of_cgroup(folder);
      if (limit && (!tightest || *limit < *tightest)) tightest = limit;
    }
  }
  return tightest;
}

}  // namespace wheelyard
