#include "run/scheduler.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <latch>
#include <map>
#include <mutex>
#include <random>
#include <set>

#include "support/errors.hpp"

namespace wheelyard::run {
namespace {

using testing::ElementsAre;
using testing::Pair;

struct FakeRunner : TaskRunner {
  std::function<Outcome(size_t, unsigned)> body = [](size_t, unsigned) { return Outcome::passed; };
  std::mutex mutex;
  std::set<size_t> ran;
  std::map<size_t, size_t> blocked;
  std::atomic<bool> stop = false;

  Outcome run(size_t task, unsigned jobs) override {
    const Outcome outcome = body(task, jobs);
    const std::scoped_lock lock(mutex);
    ran.insert(task);
    return outcome;
  }
  void block(size_t task, size_t cause) override {
    const std::scoped_lock lock(mutex);
    EXPECT_TRUE(blocked.emplace(task, cause).second);
  }
  bool interrupted() const override { return stop; }

  void first_ends_with(Outcome outcome) {
    body = [=](size_t task, unsigned) { return task == 0 ? outcome : Outcome::passed; };
  }
};

const std::vector<Task> chain_and_bystanders{{}, {.needs = {0}}, {.needs = {1}}, {.after = {1}}, {}};

TEST(Scheduler, AFailureStopsTheRun) {
  FakeRunner runner;
  runner.first_ends_with(Outcome::failed);
  schedule(chain_and_bystanders, {}, runner);
  EXPECT_THAT(runner.ran, ElementsAre(0));
  EXPECT_THAT(runner.blocked, ElementsAre(Pair(1, 0), Pair(2, 0)));
}

TEST(Scheduler, KeepGoingRunsAllThatDoesNotNeedTheFailure) {
  FakeRunner runner;
  runner.first_ends_with(Outcome::failed);
  schedule(chain_and_bystanders, {.keep_going = true}, runner);
  EXPECT_THAT(runner.ran, ElementsAre(0, 3, 4));
}

TEST(Scheduler, GivingUpDoesNotStopTheRun) {
  FakeRunner runner;
  runner.first_ends_with(Outcome::allowed_failure);
  schedule(chain_and_bystanders, {}, runner);
  EXPECT_THAT(runner.ran, ElementsAre(0, 3, 4));
}

TEST(Scheduler, NothingStartsAfterAnInterruption) {
  FakeRunner runner;
  runner.body = [&](size_t, unsigned) {
    runner.stop = true;
    return Outcome::passed;
  };
  schedule(chain_and_bystanders, {.keep_going = true}, runner);
  EXPECT_THAT(runner.ran, ElementsAre(0));
}

TEST(Scheduler, IndependentTasksRunAtOnce) {
  FakeRunner runner;
  std::latch all_here(3);
  runner.body = [&](size_t, unsigned) {
    all_here.arrive_and_wait();
    return Outcome::passed;
  };
  schedule(std::vector<Task>(3), {.jobs = 3}, runner);
  EXPECT_EQ(runner.ran.size(), 3);
}

TEST(Scheduler, PassesOnWhatATaskThrows) {
  FakeRunner runner;
  runner.body = [](size_t, unsigned) -> Outcome { throw Error("no space"); };
  EXPECT_EQ(test::error_of([&] { schedule(chain_and_bystanders, {.jobs = 2}, runner); }), "no space");
}

TEST(Scheduler, RandomGraphsKeepTheirOrderAndTheBudget) {
  std::mt19937 random(7);
  for (int round = 0; round < 60; ++round) {
    std::vector<Task> tasks(1 + random() % 25);
    for (size_t i = 0; i < tasks.size(); ++i) {
      tasks[i].load = static_cast<Task::Load>(random() % 3);
      tasks[i].weight = 1.0 + static_cast<double>(random() % 100);
      for (int edge = 0; i > 0 && edge < 2; ++edge) {
        if (random() % 2) (random() % 2 ? tasks[i].needs : tasks[i].after).push_back(random() % i);
      }
    }
    const unsigned budget = 1 + random() % 9;
    FakeRunner runner;
    std::atomic<unsigned> busy = 0;
    runner.body = [&](size_t task, unsigned jobs) {
      const unsigned held = tasks[task].load == Task::Load::none ? 0 : jobs;
      EXPECT_LE(busy += held, budget);
      const std::scoped_lock lock(runner.mutex);
      for (const size_t other : tasks[task].needs) EXPECT_TRUE(runner.ran.contains(other) && other % 7 != 3);
      for (const size_t other : tasks[task].after) {
        EXPECT_TRUE(runner.ran.contains(other) || runner.blocked.contains(other));
      }
      busy -= held;
      return task % 7 == 3 ? Outcome::failed : Outcome::passed;
    };
    schedule(tasks, {.jobs = budget, .keep_going = true}, runner);
    EXPECT_EQ(runner.ran.size() + runner.blocked.size(), tasks.size());
  }
}

TEST(ShareJobs, SplitsTheBudgetByWeight) {
  const Task small{.load = Task::Load::wide, .weight = 5};
  const Task large{.load = Task::Load::wide, .weight = 3000};
  const Task single;
  const Task instant{.load = Task::Load::none};
  const auto shares = [](const std::vector<const Task*>& ready, const std::vector<const Task*>& running,
                         unsigned busy) { return share_jobs(ready, running, busy, 16); };
  EXPECT_THAT(shares({&small}, {}, 0), ElementsAre(16));
  EXPECT_THAT(shares({&small, &small}, {}, 0), ElementsAre(8, 8));
  EXPECT_THAT(shares({&small, &large, &single, &instant}, {}, 0), ElementsAre(1, 14, 1, 1));
  EXPECT_THAT(shares({&large, &single}, {&small}, 15), ElementsAre(0, 0));
  EXPECT_THAT(shares({&instant}, {&large}, 16), ElementsAre(1));
}

}  // namespace
}  // namespace wheelyard::run
