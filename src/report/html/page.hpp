#pragma once

#include <string>

#include "report/report.hpp"

namespace wheelyard::report {

// One file that needs no other, and fetches nothing. `folder` is where it will lie: if that is where the run left its
// logs, the page links to them.
std::string html_report(const Report& report, const fs::path& folder = {});

}  // namespace wheelyard::report
