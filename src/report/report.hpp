#pragma once

// Finds run records and their logs on disk, and renders them as an HTML page or a Markdown summary.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/comparison.hpp"
#include "report/merge.hpp"

namespace wheelyard::report {

struct Report {
  RunRecord run;
  size_t records = 1;  // how many were merged into `run`
  Strings notes;
  std::optional<RunRecord> previous;
  Comparison changes;                    // since `previous`
  std::map<std::string, fs::path> logs;  // by step id; only the logs that exist on this machine
};

// Each path is a record, or a folder that is searched for run.json at any depth. Without `previous`, a single record is
// compared with the previous-run.json beside it. If one of several records cannot be read, that becomes a note. With
// expected jobs, finding no record is not an error.
Report load_report(const std::vector<fs::path>& paths, const std::vector<fs::path>& previous = {},
                   const Expectation& expected = {});

// GitHub's Markdown, within the size limit of a job summary. Text from logs and wheels is never read as Markdown.
std::string markdown_report(const Report& report);

// One page that needs no other file and fetches nothing. If the run's logs are in its `folder`, it links to them.
std::string html_report(const Report& report, const fs::path& folder = {});

}  // namespace wheelyard::report
