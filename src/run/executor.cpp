#include "run/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "run/dispatcher.hpp"
#include "run/failure_advice.hpp"
#include "run/last_green.hpp"
#include "run/progress.hpp"
#include "run/scheduler.hpp"
#include "run/steps/setting_names.hpp"
#include "run/upstream_changes.hpp"

namespace wheelyard::run {
namespace {

using report::Stage;
using report::State;

Task task_for(const plan::PlannedStep& step) {
  // Assumed for a build that has never been timed.
  constexpr double usual_seconds = 60;
  Task task{step.needs, step.after};
  const bool is_quick = step.action == plan::Action::reuse || step.action == plan::Action::handover;
  const bool compiles = step.test ? !step.test->requires_after.empty() : step.environment && step.stage != Stage::image;
  if (is_quick) {
    task.load = Task::Load::none;
  } else if (step.stage == Stage::repair || step.stage == Stage::check) {
    task.load = Task::Load::wide;
  } else if (compiles) {
    task.load = Task::Load::wide;
    task.weight = step.expected_seconds > 0 ? step.expected_seconds : usual_seconds;
  }
  return task;
}

// The command starts from the source, so it also works on a machine that has only this run's lock.
std::string replay_command(const Session& session, const plan::PlannedStep& step) {
  const stack::Request& request = session.request;
  Strings words{"wheelyard", "run"};
  const auto add = [&](const char* flag, const std::string& value) { words.insert(words.end(), {flag, value}); };
  if (const std::string file = stack::path_for_user(request.stack.file); file != "wheelyard.toml") add("-f", file);
  if (request.lock_file.empty() && session.lock_is_complete) {
    add("--lock", stack::path_for_user(session.workspace.lock()));
  } else {
    if (!request.lock_file.empty()) add("--lock", request.lock_file);
    append(words, request.choice_flags);
  }
  if (step.destination && step.destination->is_pypi()) {
    // A release is of all cells, and only the same files can finish it.
    if (request.cells.size() < request.stack.cells.size())
      add("--only", join(mapped(request.cells, &stack::Cell::id), " "));
    for (const std::string& package : request.packages) add("--package", package);
    add("--stage", "publish");
    if (request.keep_going) words.emplace_back("--keep-going");
  } else {
    add("--only", step.package.cell().id);
  }
  if (step.package.settings) add("--package", step.package.name());
  if (step.stage == Stage::publish) {
    words.emplace_back("--publish");
    add("--destination", step.name);
    if (request.respin > 0) add("--respin", std::to_string(request.respin));
  } else if (step.stage == Stage::image || step.stage == Stage::build || step.stage == Stage::repair ||
             step.stage == Stage::sdist) {
    add("--stage", step.stage == Stage::image ? "image" : "build");
  } else {
    add("--stage", "build," + std::string(name_of(step.stage)));
  }
  if (step.test && !step.name.empty()) add("--test", step.name);
  if (request.incremental) words.emplace_back("--incremental");
  return mask_secrets(command_for_user(words));
}

std::string shell_hint(const Session& session, const plan::PlannedStep& step) {
  Strings words{"wheelyard", "shell", step.package.cell().id, step.package.name()};
  if (const std::string file = stack::path_for_user(session.request.stack.file); file != "wheelyard.toml") {
    append(words, {"-f", file});
  }
  if (session.lock_is_complete) append(words, {"--lock", stack::path_for_user(session.workspace.lock())});
  if (step.test) append(words, {"--step", step.title()});
  return fmt::format("`{}` opens this step's environment", command_for_user(words));
}

void record_result(const StepResult& result, report::StepRecord& record) {
  record.outputs = result.outputs;
  record.findings = result.findings;
  append(record.reasons, result.skipped.empty() ? result.reasons : Strings{mask_secrets(result.skipped)});
  if (result.was_cached) record.reused = report::Reuse::cache;
  if (!result.skipped.empty()) record.state = State::skipped;
  if (result.failure) throw *result.failure;
}

std::optional<plan::StepSettings> settings_of(const plan::PlannedStep& step, lock::InputResolver& resolver) {
  if (step.test) return plan::settings_of_test(resolver, step.package, *step.test);
  if (step.stage == Stage::check) return plan::settings_of_check(resolver, step.package);
  if (step.stage == Stage::conda) return plan::settings_of_conda(resolver.stack(), step.package);
  if (step.stage == Stage::repair) return plan::settings_of_build(resolver.stack(), step.package);
  return std::nullopt;
}

class Executor final : public TaskRunner {
 public:
  Executor(Session& session, std::vector<bool> wanted)
      : session_(session),
        steps_(session.plan.steps),
        wanted_(std::move(wanted)),
        results_(steps_.size()),
        dispatcher_(session),
        progress_(std::ranges::count(wanted_, true), session.request.trial) {
    for (const plan::PlannedStep& step : steps_) {
      report::StepRecord& record =
          records_.emplace_back(report::StepRecord{.id = step.id, .stage = step.stage, .name = step.name});
      if (step.stage != Stage::image) record.cell = step.package.cell().id;
      if (step.stage != Stage::image && step.package.settings) record.package = step.package.name();
      for (const auto* earlier : {&step.needs, &step.after}) {
        for (const size_t index : *earlier) add_unique(record.after, steps_[index].id);
      }
    }
  }

  RunResults results() && {
    return {std::move(records_), std::move(results_), std::move(dispatcher_).finished_wheels()};
  }

  Outcome run(size_t task, unsigned jobs) override {
    if (!wanted_[task]) return Outcome::passed;
    const plan::PlannedStep& step = steps_[task];
    report::StepRecord& record = records_[task];
    record.state = State::passed;
    record.jobs = jobs;
    record.started_ms = unix_now_ms();
    StepLog log(session_.workspace, record, [&](const std::shared_ptr<Log>& file) { progress_.started(record, file); });
    record_failure_of(step, log, [&] {
      results_[task] = dispatcher_.run_step(task, jobs, log);
      record_result(results_[task], record);
    });
    record.seconds = log.elapsed();
    if (record.is_cached() && record.saved_seconds != 0) record.saved_seconds -= record.seconds;
    describe_upstream_changes(step, log);
    record_failure_of(step, log, [&] { hand_over_record(step, record); });
    log.flush();
    progress_.ended(record, session_.workspace.root());
    if (record.state == State::passed || record.state == State::skipped) return Outcome::passed;
    return record.allowed_failure ? Outcome::allowed_failure : Outcome::failed;
  }

  void block(size_t task, size_t cause) override {
    if (!wanted_[task] || records_[cause].state == State::interrupted) return;
    records_[task].state = State::blocked;
    records_[task].reasons = {records_[cause].id + " failed"};
    if (steps_[task].stage == Stage::repair) dispatcher_.take_build_environment(steps_[task].package);
    progress_.ended(records_[task], session_.workspace.root());
  }

  bool interrupted() const override { return wheelyard::interrupted(); }

 private:
  void hand_over_record(const plan::PlannedStep& step, const report::StepRecord& record) const {
    if (record.package.empty() || step.action == plan::Action::handover || record.reused == report::Reuse::handover)
      return;
    const std::string wheels =
        record.makes_wheel() ? "" : plan::digest_of_wheels(step.package, dispatcher_.wheels_for(step.package));
    session_.handover.put_result(step.package, record, wheels, settings_of(step, session_.resolver));
  }

  // The step has failed already, so nothing that goes wrong here changes its result.
  void describe_upstream_changes(const plan::PlannedStep& step, StepLog& log) {
    report::StepRecord& record = log.record();
    if (!record.makes_wheel() && step.stage != Stage::check && step.stage != Stage::test) return;
    try {
      for (report::UpstreamRange& range : record.upstream)
        upstream_changes_.describe(step.package, dispatcher_.wheels_for(step.package), range);
    } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the run then ends
    } catch (const std::exception& error) {
      log.warn(std::string("cannot tell what changed upstream: ") + error.what());
    }
  }

  template <class Body>
  void record_failure_of(const plan::PlannedStep& step, StepLog& log, Body&& body) {
    try {
      audit::with_setting_names(stack_file_names(), body);
    } catch (const Interrupted&) {
      log.record().state = State::interrupted;
    } catch (const Error& error) {
      fail(step, log, error);
    } catch (const std::exception& error) {
      fail(step, log, Error(error.what()));
    }
  }

  void fail(const plan::PlannedStep& step, StepLog& log, const Error& error) {
    report::StepRecord& record = log.record();
    if (record.state == State::failed) return;
    record.state = State::failed;
    record.allowed_failure = step.allow_failure;
    record.reused = report::Reuse::none;
    record.error = mask_secrets(error.what());
    record.hint = mask_secrets(error.hint());
    record.replay = replay_command(session_, step);
    // A trial of a bisection gets no range of upstream commits, and no shell hint, which would name another run's lock.
    const bool is_trial = session_.request.trial;
    try {
      if (record.findings.empty() && step.stage != Stage::repair) log.take_excerpt();
      log.line(std::string("error: ") + error.what());
      if (!record.package.empty() && !is_trial) record.upstream = upstream_.changes_for(step.package);
    } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the failure is recorded, and the run then ends
    } catch (const std::exception& second) {
      log.warn(second.what());
    }
    const bool has_shell = !is_trial && (step.stage == Stage::build || step.stage == Stage::test);
    if (record.hint.empty() && has_shell && !record.excerpt.empty()) record.hint = shell_hint(session_, step);
    if (const std::string advice = mask_secrets(advice_on_failure(step, record.excerpt)); !advice.empty())
      record.hint = advice + (record.hint.empty() ? "" : "; " + record.hint);
  }

  Session& session_;
  const std::vector<plan::PlannedStep>& steps_;
  std::vector<bool> wanted_;
  std::vector<report::StepRecord> records_;  // each is written by one thread at a time
  std::vector<StepResult> results_;          // likewise
  Dispatcher dispatcher_;
  UpstreamHistory upstream_{session_.request, session_.resolver};
  UpstreamChanges upstream_changes_{upstream_, session_.resolver};
  Progress progress_;
};

}  // namespace

RunResults execute(Session& session, const std::optional<std::vector<bool>>& only) {
  std::vector<bool> wanted = only.value_or(std::vector<bool>(session.plan.steps.size(), true));
  std::vector<Task> tasks = mapped(session.plan.steps, task_for);
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (!wanted[i]) tasks[i].load = Task::Load::none;
  }
  // The files that settings name are read once. That must be now, or an edit during a step would count as tested.
  for (const plan::PlannedStep& step : session.plan.steps) {
    try {
      settings_of(step, session.resolver);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the step gets the same error
    }
  }
  Executor executor(session, std::move(wanted));
  schedule(tasks, {session.request.jobs, session.request.keep_going}, executor);
  return std::move(executor).results();
}

}  // namespace wheelyard::run
