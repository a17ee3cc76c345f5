#include "run/actions.hpp"

#include <fmt/core.h>

#include <fstream>

#include "base/log.hpp"
#include "base/system.hpp"
#include "report/markdown.hpp"
#include "report/terminal.hpp"
#include "stack/destination.hpp"

namespace wheelyard::run {
namespace {

std::string command_data(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "%", "%25"), "\r", "%0D"), "\n", "%0A");
}

// The runner obeys lines such as "::add-mask::" in whatever a step prints, unless told to stop until a token.
std::string as_plain_output(std::string_view text) {
  const std::string token = random_hex(32);
  return fmt::format("::stop-commands::{}\n{}{}::{}::", token, text, text.ends_with('\n') ? "" : "\n", token);
}

std::string end_of_log(const fs::path& path) {
  constexpr uint64_t most = uint64_t{4} << 20;
  const InputFile log(path);
  if (log.size() <= most) return log.read(0, log.size(), "the log");
  return fmt::format("(the first {} are only in {})\n{}", human_size(log.size() - most), path.string(),
                     log.read(log.size() - most, most, "the log"));
}

}  // namespace

bool under_actions() {
  return get_env("GITHUB_ACTIONS") == "true";
}

bool is_pull_request() {
  return stack::occasion_in_actions("").is_pull_request() || get_env("CI_MERGE_REQUEST_IID");
}

void annotate(std::string_view level, std::string_view title, std::string_view text) {
  const std::string property = replace_all(replace_all(command_data(title), ":", "%3A"), ",", "%2C");
  console::message(fmt::format("::{} title={}::{}", level, property, command_data(mask_secrets(text))));
}

void show_step_in_actions(const report::StepRecord& step) {
  const std::string label = report::step_label(step);
  const std::string line = command_data(trim(report::step_line(step)));
  console::message(step.log.empty() || !fs::exists(step.log)
                       ? line
                       : fmt::format("::group::{}\n{}\n::endgroup::", line, as_plain_output(end_of_log(step.log))));
  for (const std::string& warning : step.warnings) annotate("warning", label, warning);
  if (step.state != report::State::failed) return;
  console::message(as_plain_output(report::failure_text(step)));
  Strings lines{step.error};
  append(lines, step.compiler_errors);
  for (const report::Finding& finding : step.findings) lines.push_back(finding.text);
  lines.push_back("replay: " + step.replay);
  annotate(step.allowed_failure ? "warning" : "error", label, join(lines, "\n"));
}

void append_job_summary(const report::Report& report) {
  const auto path = get_env("GITHUB_STEP_SUMMARY");
  if (!path) return;
  std::ofstream file(*path, std::ios::app);
  if (!(file << report::markdown_report(report) << std::flush))
    console::warning("cannot write the job summary " + *path);
}

}  // namespace wheelyard::run
