#pragma once

// Runs a graph of tasks in parallel, within a budget of jobs. It knows nothing of wheels.

#include <cstddef>
#include <span>
#include <vector>

namespace wheelyard::run {

struct Task {
  enum class Load {
    none,    // expected to be over at once, so it takes nothing from the budget
    single,  // one job
    wide,    // as many jobs as are free when it starts; a running compiler cannot be given more
  };

  // Both hold indexes of earlier tasks.
  std::vector<size_t> needs;  // these must pass first
  std::vector<size_t> after;  // these must end first, in whatever way
  Load load = Load::single;
  double weight = 1;  // wide tasks split the budget in proportion to this
};

enum class Outcome {
  passed,
  allowed_failure,  // blocks the tasks that need it, and does not stop the others
  failed,
};

class TaskRunner {
 public:
  virtual ~TaskRunner() = default;
  // Called on a thread of its own.
  virtual Outcome run(size_t task, unsigned jobs) = 0;
  // The task will never run, because `cause`, which it needs directly or not, did not pass.
  virtual void block(size_t task, size_t cause) = 0;
  // Once this is true no task starts. Ending those that are running is the runner's job.
  virtual bool interrupted() const = 0;
};

struct ScheduleOptions {
  unsigned jobs = 1;
  bool keep_going = false;  // otherwise no task starts after one has failed
};

// The jobs for each of the `ready` tasks, while `running` ones hold `busy` jobs; 0 for one that has to wait.
std::vector<unsigned> share_jobs(std::span<const Task* const> ready, std::span<const Task* const> running,
                                 unsigned busy, unsigned jobs);

// Returns when nothing is running and nothing can start. What a task throws is thrown then.
void schedule(const std::vector<Task>& tasks, const ScheduleOptions& options, TaskRunner& runner);

}  // namespace wheelyard::run
