#pragma once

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
  std::function<bool(const std::string& messages)> is_lasting;  // whether another attempt would fail alike
};
// Runs a program that talks to a remote, again while it fails for a reason that may pass. Each attempt is logged as
// `shown`.
ProcessResult run_with_retries(const Process& process, const std::string& shown, const RetryPolicy& policy);

}  // namespace wheelyard
