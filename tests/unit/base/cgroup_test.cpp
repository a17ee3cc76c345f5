#include <gtest/gtest.h>
#ifdef __linux__
#include <sched.h>
#endif

#include <map>
#include <thread>

#include "base/io/file.hpp"
#include "base/os/parallel.hpp"

namespace wheelyard {

TEST(Cgroup, TheTightestQuotaLimitsTheCores) {
  struct Case {
    const char* name;
    std::string memberships;                   // /proc/self/cgroup
    std::map<std::string, std::string> files;  // under /sys/fs/cgroup
    std::optional<unsigned> cores;
  };
  const std::vector<Case> cases = {
      {"no cgroups", "", {}, std::nullopt},
      {"no quota", "0::/\n", {{"cpu.max", "max 100000\n"}}, std::nullopt},
      {"a container", "0::/\n", {{"cpu.max", "400000 100000\n"}}, 4},
      {"a fraction", "0::/\n", {{"cpu.max", "150000 100000\n"}}, 2},
      {"less than a core", "0::/\n", {{"cpu.max", "1000 100000\n"}}, 1},
      {"only on the pod",
       "0::/pod/a:b\n",
       {{"pod/cpu.max", "300000 100000\n"}, {"pod/a:b/cpu.max", "max 100000\n"}},
       3},
      {"a tighter parent", "0::/a/b\n", {{"a/cpu.max", "100000 50000\n"}, {"a/b/cpu.max", "800000 100000\n"}}, 2},
      {"a tighter child", "0::/a/b\n", {{"a/cpu.max", "800000 100000\n"}, {"a/b/cpu.max", "500000 100000\n"}}, 5},
      {"a sibling", "0::/a\n", {{"b/cpu.max", "100000 100000\n"}}, std::nullopt},
      {"damaged", "0::/a\n", {{"cpu.max", "100000 0\n"}, {"a/cpu.max", "100000"}}, std::nullopt},
      {"version 1",
       "3:cpuset:/b\n2:cpu,cpuacct:/a\n0::/\n",
       {{"cpu/cpu.cfs_quota_us", "-1\n"},
        {"cpu/cpu.cfs_period_us", "100000\n"},
        {"cpu/a/cpu.cfs_quota_us", "600000\n"},
        {"cpu/a/cpu.cfs_period_us", "100000\n"},
        {"cpu/b/cpu.cfs_quota_us", "100000\n"},
        {"cpu/b/cpu.cfs_period_us", "100000\n"}},
       6},
      {"version 1, mounted at its own cgroup",
       "2:cpu:/docker/1f\n",
       {{"cpu/cpu.cfs_quota_us", "200000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
       2},
  };
  for (const Case& each : cases) {
    const TempDir root;
    if (!each.memberships.empty()) write_file_atomic(root.path() / "proc/self/cgroup", each.memberships);
    for (const auto& [name, text] : each.files) write_file_atomic(root.path() / "sys/fs/cgroup" / name, text);
    EXPECT_EQ(cgroup_core_limit(root.path()), each.cores) << each.name;
  }
}

#ifdef __linux__
TEST(Cgroup, TheAffinityMaskLimitsTheCoresToo) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(core_count(), 1);
  }).join();
}
#endif

}  // namespace wheelyard
