#pragma once

// The sections of the HTML page, and the widgets that they share. A section with nothing to show is empty.

#include <string>

#include "report/html/markup.hpp"
#include "report/overview.hpp"
#include "report/report.hpp"

namespace wheelyard::report::html {

struct Page {
  const Report& report;
  fs::path folder;  // where the page is written, with symbolic links resolved; empty if unknown
  const RunRecord& run = report.run;
  const Comparison& changes = report.changes;
  Overview overview{run};
};

Html matrix_section(const Page& page);
Html cells_section(const Page& page);
Html failures_section(const Page& page);
Html timeline_section(const Page& page);
Html wheels_section(const Page& page);
Html sources_section(const Page& page);
Html install_section(const Page& page);

// What a wheel is made of and what it runs on, for the page of `inspect` and for each cell of a run.
Html inspection_view(const Inspection& inspection);

// A whole page around its sections. `links` and `tools` go into the bar at its top.
struct Frame {
  std::string title;
  Status status = Status::passed;  // colours its icon
  Html links;
  Html tools;
  Html main;
  std::string footer;
};
std::string document_of(const Frame& frame);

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
Html fold(std::string_view selector, const Html& summary, const Html& content, bool open = false,
          const std::string& id = {});

// One entry of a <dl>, or nothing if the content is empty.
template <class Content>
Html definition(std::string_view term, const Content& content) {
  return content.empty() ? Html() : tag("dt", term) += tag("dd", content);
}

}  // namespace wheelyard::report::html
