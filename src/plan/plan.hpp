#pragma once

// The steps of a run, as plain data. `lay_out` decides which there are from the request alone; run/forecast.hpp adds
// what the caches say about them.

#include <deque>
#include <functional>
#include <optional>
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
  unresolved,  // whether the cache has it depends on what is yet to be looked up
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
  stack::PackageInCell unit;                        // without settings for a step of the whole cell
  const stack::Step* machine = nullptr;             // the settings of its environment, if it has one
  const stack::Test* test = nullptr;                // of a test step
  const stack::Destination* destination = nullptr;  // of a publish step
  bool allow_failure = false;

  // Indexes of earlier steps.
  std::vector<size_t> needs;
  std::vector<size_t> after;
  std::vector<size_t> peers;  // build steps of other cells that may turn out to make the same wheel

  Action action = Action::run;
  Strings reasons;
  Strings unresolved;
  std::string key;              // in the cache, if known
  double expected_seconds = 0;  // 0 if not known
};

// It points into the request's stack, and into itself: it can be moved, not copied.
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

// Whether the unit is there only because a package that --package names needs it, in a run of chosen stages.
bool is_only_needed(const stack::Request& request, const stack::PackageInCell& unit);

}  // namespace wheelyard::plan
