#pragma once

// Merges the records of a CI run's jobs into the record that a single machine would have written.

#include <map>
#include <string>
#include <vector>

#include "report/missing_jobs.hpp"
#include "report/record.hpp"

namespace wheelyard::report {

struct MergedRun {
  RunRecord run;
  std::map<std::string, size_t> origins;  // by step id: the index of the record that it came from
  Strings notes;                          // caveats to show with the result
};

// The order of the records does not matter. If several have a result for one step, the job that did the work wins, and
// then the later one.
MergedRun merge_records(const std::vector<RunRecord>& records, const Expectation& expected = {});

}  // namespace wheelyard::report
