#pragma once

// A run arranged for display: its verdict, its grid of cells, its failures grouped by cause, and its critical path. The
// HTML page and the Markdown summary are both made from this.

#include <map>
#include <string>
#include <vector>

#include "report/record.hpp"

namespace wheelyard::report {

// Ordered from the most to the least urgent.
enum class Status { failed, allowed, unfinished, skipped, passed };

std::string_view name_of(Status status);
Status status_of(State state, bool allowed_failure);

struct CellView {
  const CellRecord* cell = nullptr;
  Status status = Status::passed;
  const StepRecord* step = nullptr;  // the step that decided a status other than `passed`, if any
  std::string label;                 // a word or two: "passed", "published", the failing stage
  std::string why;
  std::vector<const StepRecord*> steps;

  bool has_failure() const { return status == Status::failed || status == Status::allowed; }
};

struct GridRow {
  std::string variant;
  std::string platform;
  std::vector<int> cells;  // for each Python, an index into Overview::cells, or -1
};

// Holds pointers into the record, which must outlive it.
struct Overview {
  explicit Overview(const RunRecord& run);

  std::vector<CellView> cells;  // by variant, platform and Python
  std::map<Status, size_t> counts;
  Strings pythons;
  std::vector<GridRow> rows;
  bool has_variants = false;
  // The failed steps, grouped by cause. Allowed failures come last; otherwise larger groups come first.
  std::vector<std::vector<const StepRecord*>> failures;
  Status status = Status::passed;
  std::string headline;  // "3 of 200 cells failed"
};

// When the step ended, in milliseconds since 1970.
double end_ms(const StepRecord& step);
// The chain of steps that decided when the run ended: the last to end, the last to end of those that it waited for, and
// so on, in the order of time. A gap between two steps is time spent waiting for a core or a runner.
std::vector<const StepRecord*> critical_path(const RunRecord& run);

// "torch build", "test:a100"
std::string step_name(const StepRecord& step);
// Cuts a commit or a checksum to ten digits, and leaves anything else as it is.
std::string short_revision(const std::string& revision);
// The web page that lists the commits between two, if the repository's host is known to have one.
std::string compare_url(const std::string& repository, const std::string& from, const std::string& to);

}  // namespace wheelyard::report
