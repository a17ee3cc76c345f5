#include "run/executor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "run/conda_stage.hpp"
#include "run/last_green.hpp"
#include "run/progress.hpp"
#include "run/publish_stage.hpp"
#include "run/scheduler.hpp"
#include "run/steps.hpp"

namespace wheelyard::run {
namespace {

using report::State;

void perform(StepContext& step) {
  if (step.planned.action == plan::Action::take) return take_step(step);
  if (step.planned.action == plan::Action::handover) return handover_step(step);
  switch (step.planned.stage) {
    case report::Stage::image:
      return image_step(step);
    case report::Stage::build:
      return build_step(step);
    case report::Stage::repair:
      return repair_step(step);
    case report::Stage::check:
      return check_step(step);
    case report::Stage::test:
      return test_step(step);
    case report::Stage::conda:
      return conda_step(step);
    case report::Stage::workflow:  // never planned
      return;
    case report::Stage::publish:
      return publish_step(step);
  }
}

Task task_for(const plan::PlannedStep& step) {
  // A build that was never timed counts as one of middling length.
  constexpr double usual_seconds = 60;
  Task task{step.needs, step.after};
  const bool is_quick = step.action == plan::Action::reuse || step.action == plan::Action::handover;
  const bool compiles =
      step.test ? !step.test->requires_after.empty() : step.machine && step.stage != report::Stage::image;
  if (is_quick) {
    task.load = Task::Load::none;
  } else if (step.stage == report::Stage::repair || step.stage == report::Stage::check) {
    task.load = Task::Load::wide;
  } else if (compiles) {
    task.load = Task::Load::wide;
    task.weight = step.expected_seconds > 0 ? step.expected_seconds : usual_seconds;
  }
  return task;
}

// It starts from the source, so it also works on a machine that has nothing of this run but its lock.
std::string replay_command(const RunContext& run, const plan::PlannedStep& step) {
  const stack::Request& request = run.request;
  Strings words{"wheelyard", "run"};
  const auto add = [&](const char* flag, const std::string& value) { words.insert(words.end(), {flag, value}); };
  if (const std::string file = stack::path_for_user(request.stack.file); file != "wheelyard.toml") add("-f", file);
  if (request.lock_file.empty() && run.lock_is_whole) {
    add("--lock", stack::path_for_user(run.workspace.lock()));
  } else {
    if (!request.lock_file.empty()) add("--lock", request.lock_file);
    append(words, request.choice_flags);
  }
  add("--only", step.unit.cell().id);
  if (step.unit.settings) add("--package", step.unit.name());
  if (step.stage == report::Stage::publish) {
    words.emplace_back("--publish");
    add("--destination", step.name);
    if (request.respin > 0) add("--respin", std::to_string(request.respin));
  } else if (step.stage == report::Stage::image || step.stage == report::Stage::build ||
             step.stage == report::Stage::repair) {
    add("--stage", step.stage == report::Stage::image ? "image" : "build");
  } else {
    add("--stage", "build," + std::string(name_of(step.stage)));
  }
  if (step.test && !step.name.empty()) add("--test", step.name);
  if (request.incremental) words.emplace_back("--incremental");
  return mask_secrets(command_for_user(words));
}

class Executor final : public TaskRunner {
 public:
  Executor(RunContext& run, std::vector<bool> wanted)
      : run_(run), wanted_(std::move(wanted)), progress_(std::ranges::count(wanted_, true), run.request.trial) {
    for (const plan::PlannedStep& step : run.plan.steps) {
      report::StepRecord& record = records_.emplace_back();
      record.id = step.id;
      record.stage = step.stage;
      record.name = step.name;
      if (step.stage != report::Stage::image) record.cell = step.unit.cell().id;
      if (step.stage != report::Stage::image && step.unit.settings) record.package = step.unit.name();
      for (const auto* earlier : {&step.needs, &step.after}) {
        for (const size_t index : *earlier) add_unique(record.after, run.plan.steps[index].id);
      }
    }
  }

  std::vector<report::StepRecord> records() && { return std::move(records_); }

  Outcome run(size_t task, unsigned jobs) override {
    if (!wanted_[task]) return Outcome::passed;
    const plan::PlannedStep& planned = run_.plan.steps[task];
    report::StepRecord& record = records_[task];
    record.state = State::passed;
    record.jobs = jobs;
    record.started_ms = unix_now_ms();
    StepContext step(run_, planned, record, jobs);
    step.on_announce = [&](const std::shared_ptr<Log>& log) { progress_.started(record, log); };
    guarded(step, perform);
    record.seconds = step.elapsed();
    if (record.is_cached() && record.saved_seconds != 0) record.saved_seconds -= record.seconds;
    guarded(step, hand_over_result);
    if (step.has_log()) step.log()->flush();
    progress_.ended(record, run_.workspace.root());
    if (record.state == State::passed || record.state == State::skipped) return Outcome::passed;
    return record.allowed_failure ? Outcome::gave_up : Outcome::failed;
  }

  void block(size_t task, size_t culprit) override {
    if (!wanted_[task] || records_[culprit].state == State::interrupted) return;
    records_[task].state = State::blocked;
    records_[task].reasons = {records_[culprit].id + " failed"};
    if (run_.plan.steps[task].stage == report::Stage::repair) run_.build_sites.take(run_.plan.steps[task].unit.id());
    progress_.ended(records_[task], run_.workspace.root());
  }

  bool interrupted() const override { return wheelyard::interrupted(); }

 private:
  static void hand_over_result(StepContext& step) {
    const report::Stage stage = step.planned.stage;
    if (step.record.package.empty() || step.planned.action == plan::Action::handover ||
        step.record.reused == report::Reuse::handover)
      return;
    const bool makes_the_wheel = stage == report::Stage::build || stage == report::Stage::repair;
    step.run.handover.put_result(step.unit, step.record, makes_the_wheel ? "" : step.run.subject(step.unit));
  }

  void guarded(StepContext& step, void (*body)(StepContext&)) {
    try {
      body(step);
    } catch (const Interrupted&) {
      step.record.state = State::interrupted;
    } catch (const Error& error) {
      fail(step, error.what(), error.hint());
    } catch (const std::exception& error) {
      fail(step, error.what(), "");
    }
  }

  void fail(StepContext& step, const std::string& error, const std::string& hint) {
    report::StepRecord& record = step.record;
    if (record.state == State::failed) return;
    record.state = State::failed;
    record.allowed_failure = step.planned.allow_failure;
    record.reused = report::Reuse::none;
    record.error = mask_secrets(error);
    record.hint = mask_secrets(hint);
    record.replay = replay_command(run_, step.planned);
    try {
      if (record.findings.empty() && step.planned.stage != report::Stage::repair) step.digest_log();
      step.log()->line("error: " + error);
      if (!record.package.empty() && !run_.request.trial) record.upstream = upstream_changes(step);
    } catch (const Error& second) {
      step.warn(second.what());
    }
    const bool has_environment =
        step.planned.stage == report::Stage::build || step.planned.stage == report::Stage::test;
    if (record.hint.empty() && has_environment && !record.excerpt.empty()) record.hint = shell_hint(step);
  }

  std::string shell_hint(const StepContext& step) const {
    Strings words{"wheelyard", "shell", step.record.cell, step.record.package};
    if (const std::string file = stack::path_for_user(run_.request.stack.file); file != "wheelyard.toml") {
      words.insert(words.end(), {"-f", file});
    }
    if (run_.lock_is_whole) words.insert(words.end(), {"--lock", stack::path_for_user(run_.workspace.lock())});
    if (step.planned.test) words.insert(words.end(), {"--step", step.record.title()});
    return fmt::format("`{}` opens this step's environment", command_for_user(words));
  }

  RunContext& run_;
  std::vector<bool> wanted_;
  std::vector<report::StepRecord> records_;  // each is written by one thread at a time
  Progress progress_;
};

}  // namespace

std::vector<report::StepRecord> execute(RunContext& run, const std::optional<std::vector<bool>>& only) {
  std::vector<Task> tasks;
  std::vector<bool> wanted;
  for (const plan::PlannedStep& step : run.plan.steps) {
    wanted.push_back(!only || (*only)[tasks.size()]);
    tasks.push_back(task_for(step));
    if (!wanted.back()) tasks.back().load = Task::Load::none;
  }
  Executor executor(run, std::move(wanted));
  schedule(tasks, {run.request.jobs, run.request.keep_going}, executor);
  return std::move(executor).records();
}

}  // namespace wheelyard::run
