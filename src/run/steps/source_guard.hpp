#pragma once

// Keeps a test from importing out of a source what it should get from a wheel. run/data/source_guard.py does the work.

#include <functional>

#include "run/steps/python_hook.hpp"
#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

class SourceGuard {
 public:
  SourceGuard(const StepArgs& step, StepEnvironment& environment);

  // Runs a part of the test. If that fails for lack of a module which only the source has, the error says so. Throws
  // too if it got at such a module in spite of the guard.
  void watch_over(const std::function<void()>& part) const;
  // For a build, which may import what it likes from its source.
  void look_away_from(const std::function<void()>& part) const;

 private:
  Strings noted(const std::string& kind) const;

  PythonHook hook_;
};

}  // namespace wheelyard::run
