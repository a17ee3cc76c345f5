#include "run/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/console.hpp"
#include "base/os/system.hpp"
#include "ci_host/ci_host.hpp"
#include "report/log_digest.hpp"
#include "report/terminal.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {
namespace {

std::string end_of_log(const fs::path& path) {
  constexpr uint64_t most = uint64_t{4} << 20;
  const InputFile log(path);
  if (log.size() <= most) return log.read(0, log.size(), "the log");
  return fmt::format("(the first {} are only in {})\n{}", human_size(log.size() - most), path.string(),
                     log.read(log.size() - most, most, "the log"));
}

// Prints the step's log as a folded section, then its warnings and its failure.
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

// A live line must not wrap, so it is cut to the width, and holds only characters one column wide.
std::string fit_to_terminal(std::string_view line) {
  std::string text = report::plain_line(line).substr(0, console::terminal_width() - 1);
  for (char& byte : text) byte = byte >= ' ' && byte <= '~' ? byte : ' ';
  return text;
}

}  // namespace

report::StepRecord with_paths_for_user(report::StepRecord step, const fs::path& root) {
  if (!step.log.empty()) step.log = stack::path_for_user(root / step.log);
  for (std::string& artifact : step.artifacts) artifact = stack::path_for_user(root / artifact);
  return step;
}

Progress::Progress(size_t total_steps, bool silent) : total_(total_steps), silent_(silent) {
  if (silent || !console::is_terminal(console::Stream::err)) return;
  ticker_ = JoiningThread([this] {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, std::chrono::milliseconds(200), [&] { return is_over_; })) draw();
  });
}

Progress::~Progress() {
  if (!ticker_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_over_ = true;
  }
  wake_.notify_one();
  ticker_.join();
  console::set_status("");
}

void Progress::draw() const {
  constexpr size_t most_shown = 10;
  Strings lines{fmt::format("[{}/{}] {} running", ended_, total_, active_.size())};
  for (const auto& [id, step] : active_) {
    if (lines.size() > most_shown) break;
    const std::string head = fmt::format("{:>7} {}", report::human_duration(seconds_since(step.since)), step.label);
    const std::string line = fit_to_terminal(head + "  " + std::string(trim(report::plain_line(step.log->tail(1)))));
    const size_t cut = std::min(head.size(), line.size());
    lines.push_back(line.substr(0, cut) + console::styled(line.substr(cut), console::Style::dim));
  }
  console::set_status(join(lines, "\n"));
}

void Progress::started(const report::StepRecord& step, const std::shared_ptr<Log>& log) {
  if (silent_) return;
  const std::scoped_lock lock(mutex_);
  if (ticker_.joinable()) {
    active_[step.id] = {report::step_label(step), log, std::chrono::steady_clock::now()};
  } else if (step.stage != report::Stage::repair && step.stage != report::Stage::check) {
    console::message("started " + report::step_label(step));
  }
}

void Progress::ended(const report::StepRecord& step, const fs::path& root) {
  if (silent_) return;
  const std::scoped_lock lock(mutex_);
  ++ended_;
  active_.erase(step.id);
  if (step.state == report::State::blocked) return;
  const report::StepRecord shown = with_paths_for_user(step, root);
  if (const auto host = ci_host::CiHost::detect(); host.shows_annotations()) return show_step_in_ci(host, shown);
  const bool is_reused_repair = step.stage == report::Stage::repair && step.reused != report::Reuse::none;
  if (!is_reused_repair) console::message(report::step_line(step));
  for (const std::string& warning : step.warnings) console::warning(report::step_label(step) + ": " + warning);
  if (step.state == report::State::failed) console::message(report::failure_text(shown));
}

}  // namespace wheelyard::run
