#include "report/overview.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace wheelyard::report {
namespace {

bool is_hash(std::string_view text) {
  return text.size() >= 40 && is_hex(text);
}

// 3.9 comes before 3.10, and 3.13 before 3.13t.
std::pair<size_t, std::string> python_order(const std::string& python) {
  return {std::min(python.find_first_not_of("0123456789."), python.size()), python};
}

CellView view_of(const RunRecord& run, const CellRecord& cell, std::vector<const StepRecord*> steps) {
  const auto [state, step] = outcome_of(run, cell);
  CellView view{&cell, status_of(state, step && step->allowed_failure), step, "", "", std::move(steps)};
  const auto has = [&](Stage stage) { return find_by(view.steps, &StepRecord::stage, stage) != nullptr; };
  if (state == State::passed) {
    view.label = has(Stage::publish) ? "published"
                 : has(Stage::test)  ? "passed"
                 : has(Stage::check) ? "checked"
                                     : "built";
  } else if (state == State::failed) {
    view.label = step->title();
    view.why = step->error;
  } else {
    const std::string words = state_words(state, false);
    view.label = step && state == State::skipped ? std::string(name_of(step->stage)) + " " + words : words;
    view.why = step ? join(step->reasons, "; ") : cell.skipped;
  }
  return view;
}

// A key that is equal for failures with the same cause. It leaves out what differs between cells: their names and,
// where there is only a log excerpt to go by, numbers such as times and versions.
std::string cause_of(const StepRecord& step, const CellRecord* cell) {
  Strings lines = step.compiler_errors;
  for (const Finding& finding : step.findings) lines.push_back(finding.text);
  const bool has_only_excerpt = lines.empty();
  if (has_only_excerpt) lines = step.excerpt;
  std::string text = step.error + "\n" + join(lines, "\n");
  if (cell) {
    const std::string abi = "cp" + replace_all(cell->python, ".", "");
    const std::string arch = cell->platform.substr(cell->platform.find('_') + 1);
    for (const std::string& name : {cell->id, abi, abi.substr(2), cell->python, arch, "+" + cell->variant}) {
      if (name.size() > 1) text = replace_all(text, name, "");
    }
  }
  if (has_only_excerpt) std::erase_if(text, is_digit);
  return fmt::format("{}\n{}\n{}", step.allowed_failure, step_name(step), text);
}

std::vector<std::vector<const StepRecord*>> group_failures(const RunRecord& run, const std::vector<CellView>& cells) {
  std::vector<std::vector<const StepRecord*>> groups;
  std::map<std::string, size_t> group_indexes;
  const auto add = [&](const StepRecord& step, const CellRecord* cell) {
    if (step.state != State::failed) return;
    const auto [place, is_new] = group_indexes.try_emplace(cause_of(step, cell), groups.size());
    (is_new ? groups.emplace_back() : groups[place->second]).push_back(&step);
  };
  for (const StepRecord& step : run.steps) {
    if (step.state == State::failed && !find_by(run.cells, &CellRecord::id, step.cell)) add(step, nullptr);
  }
  for (const CellView& view : cells) {
    for (const StepRecord* step : view.steps) add(*step, view.cell);
  }
  std::ranges::stable_sort(
      groups, {}, [](const auto& group) { return std::pair(group.front()->allowed_failure, -std::ssize(group)); });
  return groups;
}

std::pair<Status, std::string> verdict_of(const RunRecord& run, Overview& overview) {
  const size_t total = overview.cells.size();
  const auto headline_for = [&](Status status, const char* verb) {
    const size_t count = overview.counts[status];
    if (count < total) return std::pair(status, fmt::format("{} of {} cells {}", count, total, verb));
    return std::pair(status,
                     total == 1 ? fmt::format("The cell {}", verb) : fmt::format("All {} cells {}", total, verb));
  };
  if (overview.counts[Status::failed] > 0) return headline_for(Status::failed, "failed");
  if (!overview.failures.empty() && !overview.failures.front().front()->allowed_failure) {
    return {Status::failed, step_name(*overview.failures.front().front()) + " failed"};
  }
  if (run.interrupted) return {Status::unfinished, "The run was interrupted"};
  if (overview.counts[Status::unfinished] > 0) return headline_for(Status::unfinished, "did not finish");
  if (run.steps.empty()) return {Status::skipped, "Nothing ran"};
  if (total == 0) return {Status::passed, count_of(run.steps.size(), "step") + " passed"};
  if (overview.counts[Status::passed] > 0) return headline_for(Status::passed, "passed");
  if (overview.counts[Status::allowed] > 0) return headline_for(Status::allowed, "failed, which is allowed");
  return {Status::skipped, "Nothing failed, but steps were skipped"};
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 5> names{"failed", "allowed", "unfinished", "skipped", "passed"};
  return names.at(static_cast<size_t>(status));
}

Status status_of(State state, bool allowed_failure) {
  if (state == State::failed) return allowed_failure ? Status::allowed : Status::failed;
  if (state == State::passed) return Status::passed;
  return state == State::skipped ? Status::skipped : Status::unfinished;
}

Overview::Overview(const RunRecord& run) {
  std::map<std::string_view, std::vector<const StepRecord*>> steps;
  for (const StepRecord& step : run.steps) steps[step.cell].push_back(&step);
  for (const CellRecord& cell : run.cells) {
    cells.push_back(view_of(run, cell, steps[cell.id]));
    ++counts[cells.back().status];
    add_unique(pythons, cell.python);
    has_variants = has_variants || !cell.variant.empty();
  }
  std::ranges::sort(pythons, {}, python_order);
  std::ranges::stable_sort(cells, {}, [](const CellView& view) {
    return std::tuple(view.cell->variant, view.cell->platform, python_order(view.cell->python));
  });
  for (int i = 0; i < std::ssize(cells); ++i) {
    const CellRecord& cell = *cells[i].cell;
    const size_t column = std::ranges::find(pythons, cell.python) - pythons.begin();
    if (rows.empty() || rows.back().variant != cell.variant || rows.back().platform != cell.platform ||
        rows.back().cells[column] >= 0) {
      rows.push_back({cell.variant, cell.platform, std::vector<int>(pythons.size(), -1)});
    }
    rows.back().cells[column] = i;
  }
  failures = group_failures(run, cells);
  std::tie(status, headline) = verdict_of(run, *this);
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
}

double end_ms(const StepRecord& step) {
  return static_cast<double>(step.started_ms) + step.seconds * 1000;
}

std::vector<const StepRecord*> critical_path(const RunRecord& run) {
  std::map<std::string_view, const StepRecord*> unvisited;
  const StepRecord* next = nullptr;
  const auto consider = [&](const StepRecord* step) {
    if (!next || end_ms(*step) >= end_ms(*next)) next = step;
  };
  for (const StepRecord& step : run.steps) {
    if (step.started_ms == 0) continue;
    unvisited[step.id] = &step;
    consider(&step);
  }
  std::vector<const StepRecord*> path;
  while (next) {
    path.push_back(next);
    unvisited.erase(next->id);
    next = nullptr;
    for (const std::string& id : path.back()->after) {
      if (const auto found = unvisited.find(id); found != unvisited.end()) consider(found->second);
    }
  }
  std::ranges::reverse(path);
  return path;
}

std::string step_name(const StepRecord& step) {
  return step.package.empty() ? step.title() : step.package + " " + step.title();
}

std::string short_revision(const std::string& revision) {
  return is_hash(revision) ? revision.substr(0, 10) : revision;
}

std::string compare_url(const std::string& repository, const std::string& from, const std::string& to) {
  if (!is_hash(from) || !is_hash(to) || percent_encode(repository, ":/") != repository) return {};
  std::string_view base = repository;
  if (base.ends_with('/')) base.remove_suffix(1);
  if (base.ends_with(".git")) base.remove_suffix(4);
  if (base.starts_with("https://github.com/")) return fmt::format("{}/compare/{}...{}", base, from, to);
  if (base.starts_with("https://gitlab.com/")) return fmt::format("{}/-/compare/{}...{}", base, from, to);
  return {};
}

}  // namespace wheelyard::report
