#pragma once

// The steps of a run, as plain data. `lay_out` lists them from the request alone, and plan/forecast.hpp then decides
// what each will do.

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "report/record.hpp"
#include "stack/package_in_cell.hpp"
#include "stack/request.hpp"

namespace wheelyard::plan {

using report::Stage;

enum class Action {
  run,
  reuse,       // the cache has the result
  share,       // another cell makes the same wheel
  take,        // the source is a wheel
  handover,    // an earlier stage's run left the wheel
  unresolved,  // it depends on an input that `plan` cannot look up
  skip,        // its cell cannot run here
};

std::string_view name_of(Action action);

struct PlannedCell {
  stack::ResolvedCell resolved;
  Strings packages;     // those that this run handles: the named ones and what they need
  std::string skipped;  // why it cannot run here, if so
};

struct PlannedStep {
  std::string id;  // CELL/PACKAGE/TITLE, CELL/TITLE or image/NAME
  Stage stage = Stage::build;
  std::string name;  // of a named test, a destination or an image
  const PlannedCell* cell = nullptr;
  stack::PackageInCell package;                     // without settings for a step of the whole cell
  const stack::Step* environment = nullptr;         // the settings of its environment, if it has one
  const stack::Test* test = nullptr;                // of a test step
  const stack::Destination* destination = nullptr;  // of a publish step
  bool allow_failure = false;

  // Indexes of earlier steps.
  std::vector<size_t> needs;  // these must pass first
  std::vector<size_t> after;  // these must end first, in whatever way
  // Build steps of other cells. A build may share their wheels, and a repair compares its wheel with theirs.
  std::vector<size_t> peers;

  Action action = Action::run;
  Strings reasons;
  Strings unresolved;
  Strings follows;              // the paths outside its source that are in a build's key
  std::string uncacheable;      // why a build has no key, if so
  std::string key;              // in the cache, if known
  double expected_seconds = 0;  // 0 if not known

  // The stage with the step's name, if it has one: "test:a100".
  std::string title() const { return std::string(name_of(stage)) + (name.empty() ? "" : ":" + name); }
};

// A build step that has an environment is directly followed by its repair.
inline size_t repair_after(size_t build_step) {
  return build_step + 1;
}

// It points into the request's stack and into itself, so it can be moved but not copied.
struct Plan {
  std::deque<PlannedCell> cells;
  std::vector<PlannedStep> steps;

  Plan() = default;
  Plan(Plan&&) noexcept = default;
  Plan& operator=(Plan&&) noexcept = default;
};

// Why a cell cannot run here; empty if it can.
using SkipReason = std::function<std::string(const PlannedCell&)>;

// Whether a skipped cell has steps, which only another machine could run.
enum class SkippedSteps { left_out, listed };

// Throws a UsageError if --test or --destination names nothing.
Plan lay_out(const stack::Request& request, const SkipReason& skip_reason,
             SkippedSteps skipped = SkippedSteps::left_out);

// Why a machine of `host_platform` cannot run the cell's steps; empty if it can.
std::string why_host_cannot_run(const PlannedCell& cell, const stack::Stages& stages, const std::string& host_platform);

// In a run with --stage and --package: whether the package is not named, and only there as a need of one that is.
bool is_only_needed(const stack::Request& request, const stack::PackageInCell& package);

}  // namespace wheelyard::plan
