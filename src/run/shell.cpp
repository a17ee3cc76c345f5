#include <fmt/core.h>

#include "run/executor.hpp"
#include "run/run.hpp"
#include "run/steps/step_environment.hpp"

namespace wheelyard::run {
namespace {

size_t find_step(const plan::Plan& plan, const std::string& package, const std::string& title) {
  const plan::PlannedCell& cell = plan.cells.front();
  if (!cell.skipped.empty()) throw Error(fmt::format("{} cannot run here: {}", cell.resolved.cell.id, cell.skipped));
  const std::string id = fmt::format("{}/{}/{}", cell.resolved.cell.id, package, title);
  const plan::PlannedStep* step = find_by(plan.steps, &plan::PlannedStep::id, id);
  if (step && step->environment && step->stage != report::Stage::repair) return step - plan.steps.data();
  const stack::Settings& settings = cell.resolved.at(package);
  Strings titles = settings.is_built() ? Strings{"build"} : Strings{};
  for (const stack::Test* test : tests_of(settings)) titles.push_back(title_of(*test));
  throw UsageError(fmt::format("{} has no step '{}' with an environment", package, title),
                   titles.empty() ? "name a package that is built" : "give --step one of " + join(titles, ", "));
}

// Runs all that the step needs, directly or not.
plan::WheelsByCell run_needs_of(Session& session, size_t target) {
  const std::vector<plan::PlannedStep>& steps = session.plan.steps;
  std::vector<bool> needed(steps.size(), false);
  for (size_t i = target + 1; i-- > 0;) {
    if (!needed[i] && i != target) continue;
    for (const size_t need : steps[i].needs) needed[need] = true;
  }
  RunResults results = execute(session, needed);
  check_interrupt();
  for (size_t i = 0; i < steps.size(); ++i) {
    if (needed[i] && results.records[i].state != report::State::passed) throw Error("the shell needs " + steps[i].id);
  }
  return std::move(results.wheels);
}

}  // namespace

int open_step_shell(stack::Request request, const std::string& title, const std::string& script) {
  request.stages = {.check = false, .test = title != "build", .conda = false, .chosen = true};
  Session session(request);
  const size_t index = find_step(session.plan, request.packages.front(), title);
  session.lock_and_forecast();
  const plan::PlannedStep& step = session.plan.steps[index];
  const plan::CellWheels wheels = run_needs_of(session, index)[step.package.cell().id];

  // It has an id of its own, so that the log of the step stays.
  report::StepRecord record{.id = step.package.id() + "/shell"};
  StepLog log(session.workspace, record);
  const StepArgs args{step, request, wheels, request.jobs, session.resolver, session.workspace, log};
  StepEnvironment::Options options = step.test ? test_environment_options(args) : build_environment_options(args, true);
  options.keep = true;
  // The user may change the tree, so it no longer counts as the one that built the cached wheel.
  remove_tree(stack::build_stamp_in(options.folder));
  return with_context(
      "cannot set up the environment",
      [&] {
        StepEnvironment environment(args, options);
        environment.install(args);
        return environment.runner().open_shell({.folder = environment.working_folder()}, step.id,
                                               environment.script_of(stack::Template(script)));
      },
      "see " + stack::path_for_user(log.file()->path()));
}

}  // namespace wheelyard::run
