#include "report/record.hpp"

#include <array>

namespace wheelyard::report {
namespace {

// Higher is worse. An allowed failure ranks below an interruption, and any other failure above it.
size_t severity_rank(const StepRecord& step) {
  constexpr std::array order{State::passed,  State::skipped, State::blocked,
                             State::not_run, State::failed,  State::interrupted};
  if (step.state == State::failed && !step.allowed_failure) return order.size();
  return std::ranges::find(order, step.state) - order.begin();
}

}  // namespace

std::span<const std::string_view> names_of(State) {
  static constexpr std::array<std::string_view, 6> names{"passed",  "failed",  "skipped",
                                                         "blocked", "not-run", "interrupted"};
  return names;
}

std::span<const std::string_view> names_of(Stage) {
  static constexpr std::array<std::string_view, 9> names{"image", "build", "repair",  "sdist",   "check",
                                                         "test",  "conda", "publish", "workflow"};
  return names;
}

std::span<const std::string_view> names_of(Reuse) {
  static constexpr std::array<std::string_view, 6> names{"", "cache", "shared-cache", "cell", "handover", "source"};
  return names;
}

std::string state_words(State state, bool allowed) {
  return replace_all(name_of(state), "-", " ") + (allowed ? " (allowed)" : "");
}

std::string StepRecord::title() const {
  return std::string(name_of(stage)) + (name.empty() ? "" : ":" + name);
}

bool RunRecord::succeeded() const {
  return !interrupted && std::ranges::none_of(steps, [](const StepRecord& step) {
    return step.state == State::failed && !step.allowed_failure;
  });
}

CellOutcome outcome_of(const RunRecord& record, const CellRecord& cell) {
  CellOutcome outcome;
  bool has_steps = false;
  for (const StepRecord& step : record.steps) {
    if (step.cell != cell.id) continue;
    has_steps = true;
    if (severity_rank(step) > (outcome.step ? severity_rank(*outcome.step) : 0)) outcome = {step.state, &step};
  }
  if (!has_steps) outcome.state = State::skipped;
  return outcome;
}

}  // namespace wheelyard::report
