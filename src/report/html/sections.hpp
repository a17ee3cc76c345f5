#pragma once

// The parts of the page. A section with nothing to say is empty.

#include <map>
#include <string>

#include "report/comparison.hpp"
#include "report/html/markup.hpp"
#include "report/overview.hpp"
#include "report/report.hpp"

namespace wheelyard::report::html {

struct Page {
  const Report& report;
  const RunRecord& run;
  Overview overview;
  Comparison changes;
  fs::path folder;  // without links; empty if not known
};

Html matrix_section(const Page& page);
Html cells_section(const Page& page);
Html failures_section(const Page& page);
Html timeline_section(const Page& page);
Html wheels_section(const Page& page);
Html sources_section(const Page& page);
Html install_section(const Page& page);

// The ids of a cell's details and of a failed step's, which stay the same from run to run.
std::string cell_anchor(const std::string& cell);
std::string step_anchor(const StepRecord& step);

// `selector` with the status as one more class.
std::string with_status(std::string_view selector, Status status);
// A symbol that tells the status without its colour.
Html status_mark(Status status);
// A command with a button that copies it.
Html command_box(const std::string& command);
// Plain text if `url` is empty.
Html link_or_text(const std::string& url, const std::string& text);
Html log_link(const Page& page, const StepRecord& step, const std::string& text);
Html list_of(std::string_view selector, const Strings& items);
Html table_of(std::string_view selector, const Strings& headings, const Html& rows);
Html fold(std::string_view selector, const Html& summary, const Html& content, bool open, const std::string& id = {});

}  // namespace wheelyard::report::html
