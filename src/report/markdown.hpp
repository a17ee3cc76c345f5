#pragma once

#include <string>

#include "report/report.hpp"

namespace wheelyard::report {

// The run in GitHub's Markdown, within the size that a job summary may have. Text from logs and wheels stays text.
std::string markdown_report(const Report& report);

}  // namespace wheelyard::report
