#pragma once

// How a running step reports: its log file, its warnings, and the evidence that must reach its record even if it fails.

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "base/io/log.hpp"
#include "base/os/system.hpp"
#include "report/record.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {

class StepLog {
 public:
  using OnStart = std::function<void(const std::shared_ptr<Log>&)>;

  // `record` must have the step's id.
  StepLog(const stack::Workspace& workspace, report::StepRecord& record, OnStart on_start = {})
      : workspace_(workspace), record_(record), on_start_(std::move(on_start)) {}

  // Opened on first use, so a step that only reuses a result leaves the log of the run that made it.
  const std::shared_ptr<Log>& file();
  void line(std::string_view text) { file()->line(text); }
  void flush();
  // Tells the user that real work starts, and why.
  void announce(Strings reasons = {});
  void warn(const std::string& text) { add_unique(record_.warnings, mask_secrets(text)); }
  // Copies the lines of the log that explain a failure into the record, unless it has some already.
  void take_excerpt();

  report::StepRecord& record() { return record_; }
  double elapsed() const { return seconds_since(start_); }

 private:
  const stack::Workspace& workspace_;
  report::StepRecord& record_;
  OnStart on_start_;
  std::shared_ptr<Log> file_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace wheelyard::run
