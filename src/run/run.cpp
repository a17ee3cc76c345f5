#include "run/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/console.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "base/version.hpp"
#include "plan/plan_output.hpp"
#include "run/executor.hpp"
#include "run/freeze.hpp"
#include "run/leftovers.hpp"
#include "run/publish_stage.hpp"
#include "run/run_report.hpp"
#include "run/steps.hpp"
#include "run/wheelhouse_step.hpp"

namespace wheelyard::run {
namespace {

// A run from its lock to the end of its steps.
class Session {
 public:
  explicit Session(const stack::Request& request)
      : claim_(stack::Workspace(request.stack).claim()),
        traces_(take_over(stack::Workspace(request.stack))),
        plan_(plan::plan_for_host(request)),
        resolver_(request, plan::look_up_options(request.stack)),
        context_{request,
                 plan_,
                 resolver_,
                 stack::Workspace(request.stack, request.trial),
                 cache::WheelCache(cache::cache_folder()),
                 plan::Handover(stack::Workspace(request.stack, request.trial).handover())} {}

  RunContext& context() { return context_; }

  void lock_and_forecast() {
    const stack::Request& request = context_.request;
    context_.lock_is_whole = freeze_for_run(request, plan_, resolver_);
    const stack::Lock made = resolver_.lock();
    // The jobs of one CI run each add what their machine had to look up, and still belong to the lock they were given.
    const bool keeps_given =
        request.lock && request.lock->sources == made.sources && request.lock->choices == made.choices;
    const stack::Lock& lock = keeps_given ? *request.lock : made;
    context_.lock_id = stack::lock_id(lock);
    if (request.stages.build) context_.handover.put_lock(lock);
    plan::forecast(plan_, request, resolver_, context_.cache, context_.handover);
  }

 private:
  InterruptScope interrupts_;
  FileLock claim_;
  TraceJournal traces_;
  plan::Plan plan_;
  lock::InputResolver resolver_;
  RunContext context_;
};

report::RunRecord start_record(const stack::Request& request) {
  return {.program_version = std::string(program_version()),
          .stack_file = request.stack.file.filename().string(),
          .host = stack::host_platform(),
          .channel = request.stack.choices.channel,
          .stages = request.stages.names(),
          .jobs = request.jobs,
          .started_ms = unix_now_ms()};
}

void complete_record(RunContext& run, std::vector<report::StepRecord> steps, report::RunRecord& record) {
  record.date = run.resolver.date();
  record.lock = run.lock_id;
  record.interrupted = interrupted();
  if (run.request.stages.build) record.sources = plan::describe_sources(run.plan, run.resolver);
  for (const plan::PlannedCell& planned : run.plan.cells) {
    const stack::Cell& cell = planned.resolved.cell;
    if (!run.request.stages.uses_wheels() && planned.skipped.empty()) continue;
    record.cells.push_back({cell.id, cell.platform, cell.python, cell.variant, planned.skipped});
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    if (const auto image = run.images.find(steps[i].id)) record.images.push_back(*image);
    record.steps.push_back(std::move(steps[i]));
  }
  record_wheels(run, record);
}

bool is_green(const stack::Request& request, const report::RunRecord& record) {
  const auto was_tested = [](const report::StepRecord& step) { return step.stage == report::Stage::test; };
  const auto is_good = [](const report::StepRecord& step) {
    return step.state == report::State::passed || step.state == report::State::skipped;
  };
  return request.packages.empty() && request.tests.empty() && !request.incremental && !record.interrupted &&
         std::ranges::any_of(record.steps, was_tested) && std::ranges::all_of(record.steps, is_good);
}

void tidy_up(const RunContext& run) {
  for (const plan::PlannedStep& step : run.plan.steps) {
    if (step.stage != report::Stage::repair) continue;
    // Other cells may have used these wheels until now; the handover has the finished one.
    stack::discard_folder(run.workspace.step_folder(step.unit.id() + "/wheel"));
    stack::discard_folder(run.workspace.step_folder(step.id));
  }
  try {
    run.handover.drop_unused_locks();
    run.cache.trim(run.request.stack.cache.max_size);
  } catch (const std::exception& error) {
    console::detail(fmt::format("cannot tidy up: {}", error.what()));
  }
}

void validate_flags(const stack::Request& request, const plan::Plan& plan) {
  if (request.incremental && request.publish) {
    throw UsageError("--incremental and --publish do not go together", "publish from a clean build");
  }
  if (request.incremental && !request.stages.build) {
    throw UsageError("--incremental does nothing in these stages", "add 'build' to --stage");
  }
  const auto pushes = [](const plan::PlannedStep& step) {
    return step.stage == report::Stage::image && step.machine->recipe->push;
  };
  if (request.stages.publish && request.stack.destinations.empty() && std::ranges::none_of(plan.steps, pushes)) {
    throw UsageError("--publish: the stack file has no destination",
                     "add a table such as [publish.nightly], with 'to'");
  }
}

}  // namespace

report::RunRecord run_stack(const stack::Request& request) {
  const auto start = std::chrono::steady_clock::now();
  Session session(request);
  RunContext& run = session.context();
  validate_flags(request, run.plan);
  const stack::Workspace& workspace = run.workspace;
  report::RunRecord record = start_record(request);
  if (!request.trial && fs::exists(workspace.record())) rename_path(workspace.record(), workspace.previous_record());

  session.lock_and_forecast();
  if (!request.trial) write_file_atomic(workspace.lock(), stack::format_lock(run.resolver.lock()));
  for (const plan::PlannedCell& cell : run.plan.cells) {
    if (request.stages.build && !cell.packages.empty()) run.handover.put_skipped(cell.resolved.cell, cell.skipped);
  }
  complete_record(run, execute(run), record);
  tidy_up(run);
  if (request.trial) return record;

  const auto save = [&] {
    record.seconds = seconds_since(start);
    write_file_atomic(workspace.record(), to_json_text(record));
  };
  // The record outlives a wheelhouse that cannot be written.
  save();
  if (!record.interrupted) fill_wheelhouse(run, record);
  add_published_install_lines(run, record);
  save();
  if (is_green(request, record)) write_file_atomic(workspace.last_green(), stack::format_lock(run.resolver.lock()));
  write_reports(workspace);
  return record;
}

int open_step_shell(stack::Request request, const std::string& title, const std::string& script) {
  request.stages = {.check = false, .test = title != "build", .conda = false, .chosen = true};
  Session session(request);
  RunContext& run = session.context();
  const std::vector<plan::PlannedStep>& steps = run.plan.steps;
  const plan::PlannedCell& cell = run.plan.cells.front();
  if (!cell.skipped.empty()) throw Error(fmt::format("{} cannot run here: {}", cell.resolved.cell.id, cell.skipped));

  const std::string prefix = cell.resolved.cell.id + "/" + request.packages.front() + "/";
  const auto target = std::ranges::find(steps, prefix + title, &plan::PlannedStep::id);
  if (target == steps.end() || !target->machine || target->stage == report::Stage::repair) {
    const stack::Settings& settings = cell.resolved.at(request.packages.front());
    Strings titles = settings.is_built() ? Strings{"build"} : Strings{};
    for (const stack::Test* test : tests_of(settings)) titles.push_back(stack::title_of(*test));
    throw UsageError(fmt::format("{} has no step '{}' with an environment", settings.name, title),
                     titles.empty() ? "name a package that is built" : "give --step one of " + join(titles, ", "));
  }

  session.lock_and_forecast();
  std::vector<bool> needed(steps.size(), false);
  for (size_t i = target - steps.begin() + 1; i-- > 0;) {
    if (!needed[i] && &steps[i] != &*target) continue;
    for (const size_t need : steps[i].needs) needed[need] = true;
  }
  const std::vector<report::StepRecord> records = execute(run, needed);
  check_interrupt();
  for (size_t i = 0; i < steps.size(); ++i) {
    if (needed[i] && records[i].state != report::State::passed) throw Error("the shell needs " + steps[i].id);
  }

  // Under an id of its own, so that the log of the step stays.
  plan::PlannedStep planned = *target;
  planned.id = prefix + "shell";
  report::StepRecord record;
  StepContext step(run, planned, record, request.jobs);
  StepEnvironment::Options options = planned.test ? test_site_options(step, *planned.test) : build_site_options(step);
  options.keep = true;
  // What is done in the shell makes the tree another than the one that built the cached wheel.
  remove_tree(stack::build_stamp_in(options.folder));
  return with_context(
      "cannot set up the environment",
      [&] {
        StepEnvironment site(step, options);
        site.install();
        return site.environment().open_shell({.folder = site.working_folder()}, prefix + title,
                                             site.prepared(stack::Template(script)));
      },
      "see " + stack::path_for_user(step.log()->path()));
}

}  // namespace wheelyard::run
