#include "base/os/interrupt.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/os/os.hpp"

namespace wheelyard {
namespace {

std::atomic<int> signal_count = 0;
std::atomic<int> last_signal = 0;

std::mutex scope_mutex;
int open_scopes = 0;

void count_signal(int number) {
  last_signal = number;
  if (++signal_count >= 3) std::_Exit(128 + number);
}

}  // namespace

InterruptScope::InterruptScope() {
  const std::lock_guard lock(scope_mutex);
  if (open_scopes++ == 0) os::catch_interrupts(count_signal);
}

InterruptScope::~InterruptScope() {
  const std::lock_guard lock(scope_mutex);
  if (--open_scopes == 0) os::catch_interrupts(nullptr);
}

int interrupt_count() {
  return signal_count;
}

void check_interrupt() {
  if (interrupted()) throw Interrupted(last_signal);
}

void interruptible_sleep(std::chrono::milliseconds duration) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + duration;
  for (check_interrupt(); Clock::now() < end; check_interrupt()) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + std::chrono::milliseconds(50)));
  }
}

}  // namespace wheelyard
