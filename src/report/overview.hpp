#pragma once

// A run arranged for a reader: its verdict, its matrix and its failures by cause. The page and the job summary share
// it.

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
  const StepRecord* step = nullptr;  // that decided a status other than `passed`, if one did
  std::string label;                 // a word or two: "passed", "published", the failing stage
  std::string why;
  std::vector<const StepRecord*> steps;
};

struct GridRow {
  std::string variant;
  std::string platform;
  std::vector<int> cells;  // for each Python, an index into Overview::cells, or -1
};

// It points into the record.
struct Overview {
  explicit Overview(const RunRecord& run);

  std::vector<CellView> cells;  // by variant, platform and Python
  std::map<Status, size_t> counts;
  Strings pythons;
  std::vector<GridRow> rows;
  bool has_variants = false;
  // Failed steps, those with one cause together. Allowed failures come last; otherwise the largest group is first.
  std::vector<std::vector<const StepRecord*>> failures;
  Status status = Status::passed;
  std::string headline;  // "3 of 200 cells failed"
};

// "torch build", "test:a100"
std::string step_name(const StepRecord& step);
// A commit or checksum cut to ten digits; anything else as it is.
std::string short_revision(const std::string& revision);
// The web page that lists the commits between two, if the repository's host is known to have one.
std::string compare_url(const std::string& repository, const std::string& from, const std::string& to);

}  // namespace wheelyard::report
