#include "base/interrupt.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

namespace wheelyard {
namespace {

constexpr std::array interrupt_signals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> noted_signals = 0;
std::atomic<int> last_signal = 0;

std::mutex scope_mutex;
int open_scopes = 0;
std::array<struct sigaction, interrupt_signals.size()> outer_actions;

void note_signal(int number) {
  last_signal = number;
  if (++noted_signals >= 3) ::_exit(128 + number);
}

}  // namespace

InterruptScope::InterruptScope() {
  const std::lock_guard lock(scope_mutex);
  if (open_scopes++ > 0) return;
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < interrupt_signals.size(); ++i) {
    ::sigaction(interrupt_signals[i], nullptr, &outer_actions[i]);
    // nohup ignores SIGHUP on purpose.
    if (interrupt_signals[i] == SIGHUP && outer_actions[i].sa_handler == SIG_IGN) continue;
    ::sigaction(interrupt_signals[i], &action, nullptr);
  }
}

InterruptScope::~InterruptScope() {
  const std::lock_guard lock(scope_mutex);
  if (--open_scopes > 0) return;
  for (size_t i = 0; i < interrupt_signals.size(); ++i) ::sigaction(interrupt_signals[i], &outer_actions[i], nullptr);
}

int interrupt_count() {
  return noted_signals;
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
