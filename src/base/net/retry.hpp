#pragma once

// Waiting and trying again after a failure that may be temporary.

#include <chrono>
#include <functional>
#include <string>

#include "base/process/process.hpp"

namespace wheelyard {

// Waits before retry number `retry`, counted from 0: twice as long each time, with jitter.
void back_off(unsigned retry, std::chrono::milliseconds first = std::chrono::milliseconds(250));

struct RetryPolicy {
  unsigned retries = 0;
  std::chrono::milliseconds first_pause;
  std::function<bool(const std::string& messages)> is_lasting;  // whether another attempt would fail in the same way
};
// Runs a program that uses the network, and retries after failures that may be temporary. `shown` is the command line
// that the log gets for each attempt.
ProcessResult run_with_retries(const Process& process, const std::string& shown, const RetryPolicy& policy);

}  // namespace wheelyard
