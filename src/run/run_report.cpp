#include "run/run_report.hpp"

#include "base/console.hpp"
#include "base/error.hpp"
#include "report/html/page.hpp"
#include "run/actions.hpp"

namespace wheelyard::run {

void write_reports(const Workspace& workspace) {
  const fs::path page = workspace.folder() / "report.html";
  try {
    const report::Report report = report::load_report({workspace.record()});
    if (under_actions()) append_job_summary(report);
    write_file_atomic(page, report::html_report(report, workspace.folder()));
    console::message("report: " + path_for_user(page));
  } catch (const Error& error) {
    console::warning(std::string("cannot write the report: ") + error.what());
  }
}

}  // namespace wheelyard::run
