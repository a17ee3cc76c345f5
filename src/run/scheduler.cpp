#include "run/scheduler.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/os/joining_thread.hpp"

namespace wheelyard::run {
namespace {

double wide_weight(std::span<const Task* const> tasks) {
  double sum = 0;
  for (const Task* task : tasks) sum += task->load == Task::Load::wide ? task->weight : 0;
  return sum;
}

class Schedule {
 public:
  Schedule(const std::vector<Task>& tasks, const ScheduleOptions& options, TaskRunner& runner)
      : tasks_(tasks), options_(options), runner_(runner), nodes_(tasks.size()) {
    for (size_t task = 0; task < tasks.size(); ++task) {
      for (const auto* earlier : {&tasks[task].needs, &tasks[task].after}) {
        for (const size_t other : *earlier) {
          if (other >= task) throw Error("a step waits for one that comes after it");
          nodes_[other].waiters.push_back(task);
          ++nodes_[task].waiting_for;
        }
      }
      if (nodes_[task].waiting_for == 0) ready_.insert(task);
    }
  }

  void run() {
    for (;;) {
      if (!stopping_ && !runner_.interrupted()) start_ready_tasks();
      if (running_.empty()) break;
      for (const Ending& ending : wait_for_endings()) finish(ending);
    }
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  struct Node {
    std::vector<size_t> waiters;
    size_t waiting_for = 0;
    std::optional<size_t> cause;  // if it did not pass: the task that failed, which may be itself
  };
  struct Running {
    JoiningThread thread;
    unsigned held = 0;
  };
  struct Ending {
    size_t task;
    Outcome outcome = Outcome::failed;
    std::exception_ptr thrown;
  };

  void start_ready_tasks() {
    const std::vector<size_t> candidates(ready_.begin(), ready_.end());
    const auto ready = mapped(candidates, [&](size_t task) { return &tasks_[task]; });
    std::vector<const Task*> running;
    unsigned busy = 0;
    for (const auto& [task, state] : running_) {
      running.push_back(&tasks_[task]);
      busy += state.held;
    }
    const std::vector<unsigned> shares = share_jobs(ready, running, busy, std::max(options_.jobs, 1U));
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (shares[i] > 0) start(candidates[i], shares[i]);
    }
  }

  void start(size_t task, unsigned jobs) {
    ready_.erase(task);
    JoiningThread thread([this, task, jobs] {
      Ending ending{task};
      try {
        ending.outcome = runner_.run(task, jobs);
      } catch (...) {
        ending.thrown = std::current_exception();
      }
      const std::scoped_lock lock(mutex_);
      endings_.push_back(std::move(ending));
      ended_.notify_one();
    });
    running_[task] = {std::move(thread), tasks_[task].load == Task::Load::none ? 0 : jobs};
  }

  std::vector<Ending> wait_for_endings() {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return !endings_.empty(); });
    return std::exchange(endings_, {});
  }

  void finish(const Ending& ending) {
    running_.erase(ending.task);
    if (ending.thrown && !thrown_) thrown_ = ending.thrown;
    if (ending.thrown || (ending.outcome == Outcome::failed && !options_.keep_going)) stopping_ = true;
    if (ending.outcome != Outcome::passed) nodes_[ending.task].cause = ending.task;

    std::vector<size_t> ended{ending.task};
    while (!ended.empty()) {
      const size_t task = ended.back();
      ended.pop_back();
      for (const size_t waiter : nodes_[task].waiters) {
        Node& node = nodes_[waiter];
        if (node.cause) continue;
        if (nodes_[task].cause && contains(tasks_[waiter].needs, task)) {
          node.cause = nodes_[task].cause;
          runner_.block(waiter, *node.cause);
          ended.push_back(waiter);
        } else if (--node.waiting_for == 0) {
          ready_.insert(waiter);
        }
      }
    }
  }

  const std::vector<Task>& tasks_;
  ScheduleOptions options_;
  TaskRunner& runner_;
  std::vector<Node> nodes_;
  std::set<size_t> ready_;
  bool stopping_ = false;
  std::exception_ptr thrown_;

  std::mutex mutex_;  // guards endings_, the only member that the tasks' threads use
  std::condition_variable ended_;
  std::vector<Ending> endings_;
  std::map<size_t, Running> running_;  // last, so that its threads are joined before the other members are destroyed
};

}  // namespace

std::vector<unsigned> share_jobs(std::span<const Task* const> ready, std::span<const Task* const> running,
                                 unsigned busy, unsigned jobs) {
  std::vector<unsigned> shares(ready.size(), 0);
  unsigned free = jobs - std::min(busy, jobs);
  auto quick_tasks =
      static_cast<size_t>(std::ranges::count(running, Task::Load::none, [](const Task* task) { return task->load; }));

  // First each task gets its minimum, in order: one job, or for a wide task half of its fair share.
  const double all_weight = wide_weight(ready) + wide_weight(running);
  std::vector<size_t> started_wide;
  for (size_t i = 0; i < ready.size(); ++i) {
    if (ready[i]->load == Task::Load::none) {
      if (quick_tasks++ < jobs) shares[i] = 1;
      continue;
    }
    const bool wide = ready[i]->load == Task::Load::wide;
    const double half_share = wide && all_weight > 0 ? jobs * ready[i]->weight / all_weight / 2 : 0;
    const unsigned least = std::max(static_cast<unsigned>(half_share), 1U);
    if (free < least) {
      // Later tasks must not take what this one is waiting for.
      if (started_wide.empty()) free = 0;
      continue;
    }
    free -= shares[i] = least;
    if (wide) started_wide.push_back(i);
  }

  // Then each spare job goes to the wide task with the most work per job.
  for (; free > 0 && !started_wide.empty(); --free) {
    ++shares[*std::ranges::max_element(started_wide, {}, [&](size_t i) { return ready[i]->weight / shares[i]; })];
  }
  return shares;
}

void schedule(const std::vector<Task>& tasks, const ScheduleOptions& options, TaskRunner& runner) {
  Schedule(tasks, options, runner).run();
}

}  // namespace wheelyard::run
