#pragma once

// Ctrl-C, SIGTERM and SIGHUP as an exception, so that children are stopped and destructors clean up.

#include <chrono>
#include <exception>

namespace wheelyard {

// It is not an Error, so code that recovers from an Error does not stop it.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(int signal_number) : signal_number_(signal_number) {}

  const char* what() const noexcept override { return "interrupted"; }
  // As in a shell: 128 plus the signal.
  int exit_code() const { return 128 + signal_number_; }

 private:
  int signal_number_;
};

// While a scope exists, the signals are only counted; outside every scope they end the program at once. Running a
// process opens a scope by itself. A first signal asks children to stop, a second kills them, a third ends the program.
class InterruptScope {
 public:
  InterruptScope();
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
};

// How many signals have arrived.
int interrupt_count();
inline bool interrupted() {
  return interrupt_count() > 0;
}
// Throws Interrupted if a signal has arrived.
void check_interrupt();
// Sleeps, or throws Interrupted as soon as a signal arrives.
void interruptible_sleep(std::chrono::milliseconds duration);

}  // namespace wheelyard
