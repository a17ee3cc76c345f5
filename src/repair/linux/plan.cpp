#include "repair/linux/plan.hpp"

#include "audit/linux/warnings.hpp"
#include "repair/linux/linkage.hpp"
#include "repair/linux/policy.hpp"

namespace wheelyard::repair {

Plan plan_linux_wheel(const wheel::Contents& contents, const audit::Survey& survey, const FileSystem& files,
                      const Options& options) {
  const wheel::Wheel& wheel = *contents.wheel;
  const RepairPolicy chosen = choose_policy(contents, survey, options);
  const audit::Policy& policy = survey.policies[chosen.rank];

  TracedNeeds needs;
  TracedNeeds missing;
  audit::Libraries bundled;
  for (const Graph& graph : survey.graphs) {
    for (const Need& need : audit::needs_beyond_policy(graph, policy)) {
      needs.push_back({graph, need});
      if (need.state == Need::State::missing) missing.push_back({graph, need});
      if (need.state == Need::State::found && need.library->on_build_machine() && !contains(bundled, need.library))
        bundled.push_back(need.library);
    }
  }
  refuse_missing(missing, {"add its folder to ", Setting::library_path});

  Plan plan{.file_name = wheel.file_name(),
            .policy = policy.name,
            .warnings = audit::survey_warnings(survey, options.exclude)};
  append(plan.warnings, chosen.warnings);
  warn_of_duplicates(contents, plan);
  for (const Library* library : bundled) {
    if (audit::needs_executable_stack(*library->binary))
      plan.warnings.emplace_back(library->name + " " + audit::executable_stack_warning);
  }
  plan_linkage(wheel, survey, policy, hash_libraries(bundled, files, options.threads), options, plan);
  if (!options.may_patch) drop_edits(plan);
  record_unbundled(wheel, needs, options, plan);
  if (options.update_tags) retag(wheel, chosen.added_tags, chosen.removed_tags, plan);
  return plan;
}

}  // namespace wheelyard::repair
