#include "bisect/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/io/log.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "bisect/output.hpp"
#include "report/overview.hpp"
#include "run/freeze.hpp"
#include "run/run.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::bisect {
namespace {

using report::State;
using report::StepRecord;

bool makes_wheel_of(const StepRecord& step, const std::string& package) {
  return step.package == package && step.makes_wheel();
}

// A failure that no commit of the upstream can have caused says nothing about any of them.
void require_related(const stack::Request& request, const StepRecord& failure, const std::string& upstream) {
  const stack::Cell* cell = find_by(request.cells, &stack::Cell::id, failure.cell);
  if (cell && contains(packages_reached_by(request.stack.resolve(*cell), upstream), failure.package)) return;
  console::message(failure_for_user(failure, request.stack.root, console::Stream::err));
  throw Error(fmt::format("{} failed, and it does not depend on {}", report::step_name(failure), upstream),
              "mend that, then run the same command again");
}

}  // namespace

Strings packages_reached_by(const stack::ResolvedCell& cell, const std::string& upstream) {
  Strings reached{upstream};
  const auto has_any = [&](const Strings& names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return contains(reached, name); });
  };
  for (size_t known = 0; known != reached.size();) {
    known = reached.size();
    for (const stack::Settings& package : cell.packages) {
      if (has_any(cell.all_needs(package.name)) || has_any(cell.source_needs(package.name)))
        add_unique(reached, package.name);
    }
  }
  return reached;
}

Trial judge_run(const report::RunRecord& record, const std::string& upstream, const StepRecord* target) {
  const auto result = [&](Mark mark, const StepRecord& step) {
    return Trial{
        .mark = mark, .reason = report::step_name(step) + " failed", .seconds = record.seconds, .failure = step};
  };
  const auto failures = filtered(record.steps, [](const StepRecord& step) { return step.state == State::failed; });
  const StepRecord* unbuilt =
      find_first(failures, [&](const StepRecord& step) { return makes_wheel_of(step, upstream); });
  // A point at which the upstream does not build is skipped, unless that is the failure being searched for.
  if (unbuilt && target) return result(makes_wheel_of(*target, upstream) ? Mark::bad : Mark::skipped, *unbuilt);
  const StepRecord* failure = find_first(
      failures, [&](const StepRecord& step) { return !step.allowed_failure || (target && step.id == target->id); });
  if (!failure && !target && !failures.empty()) failure = &failures.front();
  if (failure) return result(Mark::bad, *failure);
  for (const StepRecord& step : record.steps) {
    if (!target || step.id != target->id || step.state == State::passed) continue;
    return {.mark = Mark::skipped,
            .reason = fmt::format("{} did not run: {}", report::step_name(step), join(step.reasons, "; "))};
  }
  if (record.steps.empty()) return {.mark = Mark::skipped, .reason = "no step can run on this machine"};
  return {.mark = Mark::good};
}

stack::Request TrialRunner::request_at(const std::string& point, const stack::Lock& frozen) const {
  stack::Request trial = request_;
  trial.trial = true;
  trial.lock = frozen;
  trial.lock_file.clear();
  trial.choice_flags.clear();
  stack::unlock_packages(*trial.lock, trial.stack, {upstream_});
  history_.move_to(point, trial);
  trial.lock = run::make_lock(trial);
  return trial;
}

Trial TrialRunner::run(const std::string& point, stack::Lock& frozen, const StepRecord* target, bool may_skip) const {
  const auto start = std::chrono::steady_clock::now();
  remove_tree(folder_of(point));
  Trial trial;
  report::RunRecord record;
  try {
    stack::Request request = request_at(point, frozen);
    frozen.requirements = request.lock->requirements;
    frozen.images = request.lock->images;
    frozen.tools = request.lock->tools;
    frozen.histories = request.lock->histories;
    const fs::path file = folder_of(point) / "wheelyard.lock";
    write_file_atomic(file, stack::format_lock(*request.lock));
    request.lock_file = stack::path_for_user(file);
    record = run::run_stack(request);
    trial = judge_run(record, upstream_, target);
  } catch (const Error& error) {
    // Both ends got past this, so the fault is this point's: for example, a broken pyproject.toml or a bad pin.
    if (!may_skip) throw;
    trial = {.mark = Mark::skipped, .reason = mask_secrets(error.what())};
  }
  check_interrupt();
  if (trial.failure) require_related(request_, *trial.failure, upstream_);
  trial.point = point;
  trial.seconds = seconds_since(start);
  keep_evidence(record, trial);
  return trial;
}

// The next trial overwrites what this one left.
void TrialRunner::keep_evidence(const report::RunRecord& record, Trial& trial) const {
  const stack::Workspace workspace(request_.stack, true);
  const fs::path folder = folder_of(trial.point);
  const auto keep = [&](std::string& path, const fs::path& kept) {
    make_folders(kept.parent_path());
    const std::error_code error = os::rename(workspace.root() / path, kept);
    if (!error) path = workspace.relative(kept);
  };
  if (trial.failure) {
    if (!trial.failure->log.empty()) keep(trial.failure->log, folder / "failure.log");
    const fs::path artifacts = workspace.artifacts(trial.failure->id);
    for (std::string& path : trial.failure->artifacts) {
      keep(path, folder / "artifacts" / (workspace.root() / path).lexically_relative(artifacts));
    }
  }
  const std::string& cell = trial.failure ? trial.failure->cell : request_.cells.front().id;
  for (const report::WheelRecord& wheel : record.wheels) {
    if (!contains(wheel.cells, cell)) continue;
    link_or_copy(workspace.handover() / cell / wheel.package / wheel.file,
                 folder / "wheels" / wheel.package / wheel.file);
  }
}

fs::path TrialRunner::folder_of(const std::string& point) const {
  return folder_ / percent_encode(report::short_revision(point), "+");
}

fs::path TrialRunner::wheel(const std::string& point, const std::string& package) const {
  std::error_code error;
  const fs::directory_iterator files(folder_of(point) / "wheels" / package, error);
  return files == fs::directory_iterator() ? fs::path() : files->path();
}

void TrialRunner::drop_wheels(const std::string& point) const {
  stack::discard_folder(folder_of(point) / "wheels");
}

}  // namespace wheelyard::bisect
