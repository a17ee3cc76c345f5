#pragma once

// Renders a run as GitHub's Markdown, for a job summary.

#include <string>

#include "report/report.hpp"

namespace wheelyard::report {

// Stays within the size limit of a job summary. Text from logs and wheels is never interpreted as Markdown.
std::string markdown_report(const Report& report);

}  // namespace wheelyard::report
