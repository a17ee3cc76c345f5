#pragma once

#include <string>

#include "report/record.hpp"

namespace wheelyard::report {

// The run in GitHub's Markdown, for a job summary. Text from logs and wheels stays text.
std::string markdown_report(const RunRecord& record);

}  // namespace wheelyard::report
