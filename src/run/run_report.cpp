#include "run/run_report.hpp"

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "ci_host/ci_host.hpp"
#include "report/html/page.hpp"
#include "report/markdown.hpp"
#include "report/report.hpp"

namespace wheelyard::run {

void write_reports(const stack::Workspace& workspace) {
  const fs::path page = workspace.folder() / "report.html";
  try {
    const report::Report report = report::load_report({workspace.record()});
    if (const auto host = ci_host::CiHost::detect(); host.has_summary())
      host.append_summary(report::markdown_report(report));
    write_file_atomic(page, report::html_report(report, workspace.folder()));
    console::message("report: " + stack::path_for_user(page));
  } catch (const Error& error) {
    console::warning(std::string("cannot write the report: ") + error.what());
  }
}

report::StepRecord with_paths_for_user(report::StepRecord step, const fs::path& root) {
  if (!step.log.empty()) step.log = stack::path_for_user(root / step.log);
  for (std::string& artifact : step.artifacts) artifact = stack::path_for_user(root / artifact);
  return step;
}

}  // namespace wheelyard::run
