#include "run/annotations.hpp"

#include <fmt/core.h>

#include "base/io/console.hpp"
#include "report/terminal.hpp"

namespace wheelyard::run {
namespace {

std::string end_of_log(const fs::path& path) {
  constexpr uint64_t most = uint64_t{4} << 20;
  const InputFile log(path);
  if (log.size() <= most) return log.read(0, log.size(), "the log");
  return fmt::format("(the first {} are only in {})\n{}", human_size(log.size() - most), path.string(),
                     log.read(log.size() - most, most, "the log"));
}

}  // namespace

void show_step_in_ci(const ci_host::CiHost& host, const report::StepRecord& step) {
  using ci_host::Severity;
  const std::string label = report::step_label(step);
  const std::string line(trim(report::step_line(step)));
  const bool has_log = !step.log.empty() && fs::exists(step.log);
  console::message(has_log ? host.folded(line, end_of_log(step.log)) : replace_all(line, "\n", " "));
  for (const std::string& warning : step.warnings) host.annotate(Severity::warning, label, warning);
  if (step.state != report::State::failed) return;
  console::message(host.quoted(report::failure_text(step)));
  Strings lines{step.error};
  append(lines, step.compiler_errors);
  for (const report::Finding& finding : step.findings) lines.push_back(finding.text);
  lines.push_back("replay: " + step.replay);
  host.annotate(step.allowed_failure ? Severity::warning : Severity::error, label, join(lines, "\n"));
}

}  // namespace wheelyard::run
