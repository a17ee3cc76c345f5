#pragma once

// Shows on standard error how a run is going.

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "base/io/log.hpp"
#include "base/os/joining_thread.hpp"
#include "report/record.hpp"

namespace wheelyard::run {

// In the record, the paths of a step's log and artifacts are relative to `root`. This gives them as the user would
// type them.
report::StepRecord with_paths_for_user(report::StepRecord step, const fs::path& root);

// Prints a line for each step that ends. A running step has a live line on a terminal, and elsewhere a line when it
// starts. Safe to share among threads.
class Progress {
 public:
  Progress(size_t total_steps, bool silent);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void started(const report::StepRecord& step, const std::shared_ptr<Log>& log);
  // Paths in the record are under `root`.
  void ended(const report::StepRecord& step, const fs::path& root);

 private:
  struct Active {
    std::string label;
    std::shared_ptr<Log> log;
    std::chrono::steady_clock::time_point since;
  };

  void draw() const;

  const size_t total_;
  const bool silent_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_over_ = false;
  size_t ended_ = 0;
  std::map<std::string, Active> active_;
  JoiningThread ticker_;
};

}  // namespace wheelyard::run
