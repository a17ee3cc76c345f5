#include "base/os/parallel.hpp"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <atomic>
#include <climits>
#include <condition_variable>
#include <exception>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/os/joining_thread.hpp"
#include "base/text/text.hpp"

namespace wheelyard {
namespace {

// Version 2 has "QUOTA PERIOD" in one file, and version 1 has a file for each. "max" and -1 mean no quota.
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
    // The walk starts at the mount, because a container may have its own cgroup there, whatever PATH says.
    std::filesystem::path folder = root / (controllers.empty() ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (const std::string& name : split(path, '/')) {
      folder /= name;
      const auto limit = core_limit_of_cgroup(folder);
      if (limit && (!tightest || *limit < *tightest)) tightest = limit;
    }
  }
  return tightest;
}

unsigned core_count() {
  static const std::optional<unsigned> quota = cgroup_core_limit();
  unsigned cores = std::thread::hardware_concurrency();
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  return std::max(1U, std::min(cores, quota.value_or(cores)));
}

void parallel_for(size_t count, unsigned threads, const std::function<void(size_t)>& body) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::map<size_t, std::exception_ptr> failures;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        body(i);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        failures[i] = std::current_exception();
      }
    }
  };
  {
    std::vector<JoiningThread> others;
    const size_t workers = std::min<size_t>(count, threads == 0 ? core_count() : threads);
    for (size_t i = 1; i < workers; ++i) others.emplace_back(work);
    work();
  }
  if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
}

void ordered_pipeline(size_t count, unsigned threads, size_t window,
                      const std::function<std::function<void()>(size_t)>& produce) {
  std::mutex mutex;
  std::condition_variable advanced;
  std::map<size_t, std::function<void()>> ready;
  size_t consumed = 0;
  bool failed = false;

  // Whichever thread finds the next item ready consumes it, so no thread is dedicated to consuming.
  const auto step = [&](size_t i) {
    std::unique_lock lock(mutex);
    advanced.wait(lock, [&] { return failed || i < consumed + window; });
    if (failed) return;
    lock.unlock();
    std::function<void()> item = produce(i);
    lock.lock();
    ready.emplace(i, std::move(item));
    while (auto next = ready.extract(consumed)) {
      lock.unlock();
      next.mapped()();
      next = {};
      lock.lock();
      ++consumed;
      advanced.notify_all();
    }
  };
  parallel_for(count, threads, [&](size_t i) {
    try {
      step(i);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failed = true;
      advanced.notify_all();
      throw;
    }
  });
}

}  // namespace wheelyard
