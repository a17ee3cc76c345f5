#pragma once

// Renders a run as one HTML page, which needs no other file and fetches nothing.

#include <string>

#include "report/report.hpp"

namespace wheelyard::report {

// `folder` is where the page will be written. If the run's logs are there, the page links to them.
std::string html_report(const Report& report, const fs::path& folder = {});

}  // namespace wheelyard::report
