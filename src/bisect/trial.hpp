#pragma once

// One trial of a bisection: runs the stack with the upstream package at one point, and marks that point.

#include <string>

#include "bisect/history.hpp"
#include "bisect/journal.hpp"

namespace wheelyard::bisect {

// The packages of the cell that a change to `upstream` can reach through wheels, pins or sources, itself included.
Strings packages_reached_by(const stack::ResolvedCell& cell, const std::string& upstream);

// Marks a point by the record of its run. `target` is the step that failed at the bad end; null for that end itself.
Trial judge_run(const report::RunRecord& record, const std::string& upstream, const report::StepRecord* target);

// Each point gets a folder under `folder` with its lock, the log of its failure and its wheels.
class TrialRunner {
 public:
  TrialRunner(const stack::Request& request, History& history, std::string upstream, fs::path folder)
      : request_(request), history_(history), upstream_(std::move(upstream)), folder_(std::move(folder)) {}

  // Its lock has the upstream at `point`, and every other input as in `frozen`.
  stack::Request request_at(const std::string& point, const stack::Lock& frozen) const;
  // Requirements and images that the point is the first to ask for are added to `frozen`.
  // With `may_skip`, what fails before any step starts makes a skipped point; otherwise it is thrown.
  Trial run(const std::string& point, stack::Lock& frozen, const report::StepRecord* target, bool may_skip) const;

  // Empty if the point made none.
  fs::path wheel(const std::string& point, const std::string& package) const;
  void drop_wheels(const std::string& point) const;

 private:
  fs::path folder_of(const std::string& point) const;
  void keep_evidence(const report::RunRecord& record, Trial& trial) const;

  const stack::Request& request_;
  History& history_;
  std::string upstream_;
  fs::path folder_;
};

}  // namespace wheelyard::bisect
