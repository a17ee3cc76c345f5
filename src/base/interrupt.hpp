#pragma once

// Ctrl-C, SIGTERM and SIGHUP as an exception, so that children are stopped and destructors clean up.

#include <chrono>

#include "base/error.hpp"

namespace wheelyard {

// Its exit code is the shell's: 128 plus the signal. Code that survives an Error must let this one through.
class Interrupted : public Error {
 public:
  explicit Interrupted(int signal_number) : Error("interrupted", {}, 128 + signal_number) {}
};

// While a scope exists, the signals are only noted; outside every scope they end the program at once. Running a
// process opens a scope by itself. A first signal asks children to stop, a second kills them, a third ends the program.
class InterruptScope {
 public:
  InterruptScope();
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
};

// How many signals have been noted.
int interrupt_count();
inline bool interrupted() {
  return interrupt_count() > 0;
}
// Throws Interrupted if a signal has been noted.
void check_interrupt();
// Sleeps, or throws Interrupted as soon as a signal is noted.
void interruptible_sleep(std::chrono::milliseconds duration);

}  // namespace wheelyard
