#pragma once

// All that a page or a job summary is made from, and finding it on disk.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/missing_jobs.hpp"
#include "report/record.hpp"

namespace wheelyard::report {

struct Report {
  RunRecord run;
  size_t records = 1;  // how many were merged into `run`
  Strings notes;
  std::optional<RunRecord> previous;
  std::map<std::string, fs::path> logs;  // by the step's id: those that are here
};

// Each path is a record, or a folder in which run.json is looked for at any depth. With no `previous`, a lone record is
// compared with the previous-run.json beside it. Among several records, one that cannot be read becomes a note. If jobs
// are expected, there need be no record at all.
Report load_report(const std::vector<fs::path>& paths, const std::vector<fs::path>& previous = {},
                   const Expectation& expected = {});

}  // namespace wheelyard::report
