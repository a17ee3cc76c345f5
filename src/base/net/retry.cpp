#include "base/net/retry.hpp"

#include <algorithm>
#include <random>

#include "base/os/interrupt.hpp"

namespace wheelyard {

void back_off(unsigned retry, std::chrono::milliseconds first) {
  const int64_t longest = std::min<int64_t>(first.count() << std::min(retry, 16U), 20'000);
  std::random_device random;
  interruptible_sleep(std::chrono::milliseconds(std::uniform_int_distribution<int64_t>(longest / 2, longest)(random)));
}

ProcessResult run_with_retries(const Process& process, const std::string& shown, const RetryPolicy& policy) {
  for (unsigned retry = 0;; ++retry) {
    if (process.log != nullptr) process.log->line("$ " + shown);
    ProcessResult result = run_process(process);
    if (result.ok() || retry >= policy.retries || policy.is_lasting(result.err)) return result;
    back_off(retry, policy.first_pause);
  }
}

}  // namespace wheelyard
