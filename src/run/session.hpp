#pragma once

// What a run holds from its start to its end: the workspace, its plan and lock, and the services that its steps use.

#include <string>

#include "base/os/interrupt.hpp"
#include "base/os/traces.hpp"
#include "cache/caches.hpp"
#include "lock/input_resolver.hpp"
#include "plan/handover.hpp"
#include "plan/plan.hpp"
#include "plan/surroundings.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {

class Session {
 public:
  // Waits for other runs in the same folder, clears away what a killed one left, and lays out the steps.
  explicit Session(const stack::Request& asked);

  // Looks up the inputs of all steps, and then forecasts them. Call it once, before any step.
  void lock_and_forecast();

  const stack::Request& request;
  const stack::Workspace workspace;
  const plan::Handover handover;

 private:
  InterruptScope interrupts_;
  FileLock claim_;
  TraceJournal traces_;

 public:
  plan::Plan plan;
  lock::InputResolver resolver;
  plan::SurroundingsFinder surroundings;
  cache::Caches caches;
  std::string lock_id;
  bool lock_is_complete = true;  // false if a look-up failed and was left for its step to report
};

}  // namespace wheelyard::run
