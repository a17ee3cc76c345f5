#include "run/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/os/system.hpp"
#include "report/log_digest.hpp"
#include "report/terminal.hpp"
#include "run/annotations.hpp"
#include "run/run_report.hpp"

namespace wheelyard::run {
namespace {

// A live line must not wrap, so it is cut to the width, and holds only characters one column wide.
std::string fit_to_terminal(std::string_view line) {
  std::string text = report::plain_line(line).substr(0, console::terminal_width() - 1);
  for (char& byte : text) byte = byte >= ' ' && byte <= '~' ? byte : ' ';
  return text;
}

}  // namespace

Progress::Progress(size_t total_steps, bool silent) : total_(total_steps), silent_(silent) {
  if (silent || !console::is_terminal(console::Stream::err)) return;
  ticker_ = std::jthread([this](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, stop, std::chrono::milliseconds(200), [&] { return stop.stop_requested(); })) draw();
  });
}

Progress::~Progress() {
  if (!ticker_.joinable()) return;
  ticker_.request_stop();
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
