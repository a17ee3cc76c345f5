#pragma once

// The records of the jobs of one run, as the record that a single machine would have left.

#include <map>
#include <string>
#include <vector>

#include "report/missing_jobs.hpp"
#include "report/record.hpp"

namespace wheelyard::report {

struct MergedRun {
  RunRecord run;
  std::map<std::string, size_t> origins;  // for a step's id, the index of the record that it is from, if any
  Strings notes;                          // what the reader must know before trusting the result
};

// The order of the records does not matter. Of two results of one step, the one that did the work wins, then the later.
MergedRun merge_records(const std::vector<RunRecord>& records, const Expectation& expected = {});

// When the step ended, in milliseconds since 1970.
double end_ms(const StepRecord& step);

}  // namespace wheelyard::report
