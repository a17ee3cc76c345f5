#include "plan/host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/os/system.hpp"
#include "cache/cache_folder.hpp"
#include "environment/machine/shell.hpp"
#include "environment/provision/python.hpp"
#include "plan/handover.hpp"

namespace wheelyard::plan {

void register_secrets(const Plan& plan) {
  Strings names;
  for (const PlannedCell& cell : plan.cells) {
    for (const stack::Settings& package : cell.resolved.packages) {
      for (const std::string& name : package.secrets) add_unique(names, name);
    }
  }
  for (const PlannedStep& step : plan.steps) {
    for (const std::string& name : step.destination ? step.destination->secrets : Strings{}) add_unique(names, name);
  }
  for (const std::string& name : names) {
    if (const auto value = get_env(name)) add_secret(*value);
  }
}

Plan plan_for_host(const stack::Request& request, SkippedSteps skipped) {
  const stack::Stack& stack = request.stack;
  const std::string platform = stack::host_platform();
  const Handover handover(stack::Workspace(stack, request.trial).handover());
  std::map<std::pair<std::string, stack::StringMap>, bool> answers;
  const auto skip_reason = [&](const PlannedCell& planned) -> std::string {
    const stack::Cell& cell = planned.resolved.cell;
    if (std::string reason = why_host_cannot_run(planned, request.stages, platform); !reason.empty()) return reason;
    // `skip-unless` is about the machine that builds, so later stages take its answer from the handover.
    if (!request.stages.build) return request.stages.uses_wheels() ? handover.skipped(cell) : "";
    // With the engine `none`, images are not used, so the host must have the Python that they would supply.
    const auto may_bring_python = [&](const std::string& name) {
      const stack::Build& build = planned.resolved.at(name).build;
      return !build.activate.empty() || !build.setup.empty() || build.python_from != "host";
    };
    if (stack.container_engine == "none" && std::ranges::none_of(planned.packages, may_bring_python) &&
        !environment::try_find_host_python(cell.python, cell.arch)) {
      return "this machine has no Python " + cell.python;
    }
    for (const std::string& name : planned.packages) {
      const stack::Template& condition = planned.resolved.at(name).skip_unless;
      if (condition.empty()) continue;
      stack::Placeholders values = stack.placeholders(cell, name);
      values["root"] = stack.root.string();
      const script::Script script = condition.script(planned.resolved.at(name).build.shell, values);
      const auto key = std::pair(script.text, script.data);
      if (!answers.contains(key)) answers[key] = environment::succeeds_on_host(script, stack.root);
      if (!answers[key]) return fmt::format("`{}` fails here", trim(condition.partial(values)));
    }
    return {};
  };
  Plan plan = lay_out(request, skip_reason, skipped);
  register_secrets(plan);
  return plan;
}

bool is_skip_by_condition(const std::string& reason) {
  return reason.ends_with("` fails here");
}

lock::LookUpOptions look_up_options(const stack::Stack& stack, lock::LookUpOptions::Mode mode) {
  lock::LookUpOptions options{mode,
                              cache::fetch_cache(stack::Workspace(stack), mode == lock::LookUpOptions::Mode::offline),
                              stack::own_files(stack)};
  options.own_files.push_back(cache::cache_folder());
  return options;
}

}  // namespace wheelyard::plan
