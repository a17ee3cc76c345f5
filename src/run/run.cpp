#include "run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/os/system.hpp"
#include "base/version.hpp"
#include "cache/cache_parts.hpp"
#include "ci_host/ci_host.hpp"
#include "plan/host.hpp"
#include "plan/plan_output.hpp"
#include "report/report.hpp"
#include "run/executor.hpp"
#include "run/last_green.hpp"
#include "run/wheelhouse.hpp"

namespace wheelyard::run {
namespace {

// Renders the record that the run has saved as .wheelyard/report.html, and under GitHub Actions as the job summary.
// A failure here is only a warning, and does not change the run's result.
void write_reports(const stack::Workspace& workspace) {
  const fs::path page = workspace.folder() / "report.html";
  try {
    const report::Report report = report::load_report({workspace.record()});
    if (const auto host = ci_host::CiHost::detect(); host.has_summary())
      host.append_summary(report::markdown_report(report));
    write_file_atomic(page, report::html_report(report, workspace.folder()));
    console::message("report: " + stack::path_for_user(page));
  } catch (const Error& error) {
    console::warning(std::string("cannot write the report: ") + error.what());
  }
}

void record_plan(Session& session, report::RunRecord& record) {
  const stack::Stages& stages = session.request.stages;
  record.date = session.resolver.date();
  record.lock = session.lock_id;
  if (stages.build) record.sources = describe_sources(session.plan, session.resolver);
  for (const plan::PlannedCell& planned : session.plan.cells) {
    const stack::Cell& cell = planned.resolved.cell;
    if (!stages.uses_wheels() && planned.skipped.empty()) continue;
    record.cells.push_back({cell.id, cell.platform, cell.python, cell.variant, planned.skipped});
  }
}

// One for each destination and variant.
void record_install_commands(const plan::Plan& plan, const RunResults& results, report::RunRecord& record) {
  std::set<std::string> seen;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const std::string& command = results.steps[i].install_command;
    const std::string& variant = plan.steps[i].package.cell().variant;
    if (!command.empty() && seen.insert(plan.steps[i].name + "/" + variant).second)
      record.install.push_back({variant, command});
  }
}

bool is_green(const stack::Request& request, const report::RunRecord& record) {
  const auto is_good = [](const report::StepRecord& step) {
    return step.state == report::State::passed || step.state == report::State::skipped;
  };
  return request.packages.empty() && request.tests.empty() && !request.incremental && !record.interrupted &&
         find_by(record.steps, &report::StepRecord::stage, report::Stage::test) &&
         std::ranges::all_of(record.steps, is_good);
}

void tidy_up(Session& session) {
  for (const plan::PlannedStep& step : session.plan.steps) {
    if (step.stage != report::Stage::repair) continue;
    // These were kept until now for the cells that share them. The handover has the finished wheel.
    stack::discard_folder(session.workspace.built_wheel_folder(step.package));
    stack::discard_folder(session.workspace.step_folder(step.id));
  }
  try {
    session.handover.drop_unused_locks();
    session.caches.trim();
    cache::trim_parts(session.resolver.sources().fetch_options().cache, session.request.stack.cache.max_size,
                      cache::Trimmed::derived_parts);
    session.surroundings.save();
    session.resolver.sources().options().snapshots.drop_unused();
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
    return step.stage == report::Stage::image && step.environment->recipe->push;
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
  validate_flags(request, session.plan);
  const stack::Workspace& workspace = session.workspace;
  report::RunRecord record{.program_version = std::string(program_version()),
                           .stack_file = request.stack.file.filename().string(),
                           .host = stack::host_platform(),
                           .channel = request.stack.choices.channel,
                           .stages = request.stages.names(),
                           .jobs = request.jobs,
                           .started_ms = unix_now_ms()};
  if (!request.trial && fs::exists(workspace.record())) rename_path(workspace.record(), workspace.previous_record());

  session.lock_and_forecast();
  if (!request.trial) write_file_atomic(workspace.lock(), stack::format_lock(session.resolver.lock()));
  for (const plan::PlannedCell& cell : session.plan.cells) {
    if (request.stages.build && !cell.packages.empty()) session.handover.put_skipped(cell.resolved.cell, cell.skipped);
  }
  // Before the steps, because it may run programs, and none can be started after Ctrl-C.
  record_plan(session, record);

  RunResults results = execute(session);
  record.interrupted = interrupted();
  record.steps = std::move(results.records);
  for (const StepResult& step : results.steps) {
    if (step.image) record.images.push_back(*step.image);
  }
  record_wheels(session.plan, results.wheels, record);
  const auto save = [&] {
    record.seconds = seconds_since(start);
    write_file_atomic(workspace.record(), to_json_text(record));
  };
  // A cancelled CI job is killed within seconds, and tidying up can take longer.
  if (record.interrupted && !request.trial) save();
  tidy_up(session);
  if (request.trial) return record;

  // Saved twice, so that there is a record even if the wheelhouse cannot be written.
  save();
  if (!record.interrupted) fill_wheelhouse(workspace, session.plan, results.wheels, session.resolver, record);
  record_install_commands(session.plan, results, record);
  save();
  if (is_green(request, record)) save_last_green(request.stack, session.resolver.lock(), session.plan, results.wheels);
  write_reports(workspace);
  return record;
}

void require_some_work(const stack::Request& request, const report::RunRecord& record) {
  // Without the build stage, a build step only takes the wheel from the handover.
  const auto is_work = [&](const report::StepRecord& step) {
    return request.stages.build || step.stage != report::Stage::build;
  };
  if (std::ranges::any_of(record.steps, is_work)) return;
  // A CI job is started before anyone knows what `skip-unless` will say on its machine.
  if (request.stages.chosen &&
      std::ranges::any_of(record.cells, plan::is_skip_by_condition, &report::CellRecord::skipped)) {
    return console::warning("nothing ran: `skip-unless` leaves this job no step");
  }
  std::map<std::string, Strings> cells_by_reason;
  const std::string no_step = "it has no step in the stages " + join(request.stages.names(), ", ");
  for (const stack::Cell& cell : request.cells) {
    const report::CellRecord* recorded = find_by(record.cells, &report::CellRecord::id, cell.id);
    cells_by_reason[recorded && !recorded->skipped.empty() ? recorded->skipped : no_step].push_back(cell.id);
  }
  std::string reasons;
  for (const auto& [reason, cells] : cells_by_reason) {
    const std::string others = cells.size() > 1 ? " and " + count_of(cells.size() - 1, "other cell") : "";
    reasons += fmt::format("\n  {}{}: {}", cells.front(), others, reason);
  }
  throw Error("nothing ran: the selection leaves no step that this machine can do" + reasons,
              "select other cells or stages, or run on another machine; `wheelyard plan` shows what would run");
}

}  // namespace wheelyard::run
