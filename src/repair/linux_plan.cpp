#include "repair/linux_plan.hpp"

#include "audit/warnings.hpp"
#include "repair/linkage.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

Missing missing_in(const audit::Tree& tree, const audit::Resolution& resolution) {
  Missing missing{tree.chain_to(resolution)};
  for (const std::string& folder : resolution.searched) {
    missing.searched.push_back(folder.starts_with('/') ? folder
                                                       : replace_all(folder, wheel::site_packages, "<site-packages>"));
  }
  return missing;
}

// Returns the packages that are linked to.
std::vector<const audit::Package*> note_outside_libraries(const audit::Survey& survey, const audit::Policy& policy,
                                                          Plan& plan) {
  std::vector<const audit::Package*> packages;
  for (const audit::Tree& tree : survey.trees) {
    for (const audit::Resolution* resolution : audit::reached_under(tree, policy)) {
      if (resolution->is_waived()) {
        note_left_out({resolution->name, audit::why_left_out(*resolution)},
                      resolution->state == audit::Resolution::State::excluded, tree.chain_to(*resolution), plan);
      }
      const audit::Library* library = resolution->library;
      if (library != nullptr && library->package != nullptr)
        note_link(resolution->name, *library->package, library->place, packages, plan);
    }
  }
  return packages;
}

}  // namespace

std::vector<const audit::Library*> libraries_to_bundle(const audit::Survey& survey, const audit::Policy& policy) {
  std::vector<const audit::Library*> libraries;
  std::map<std::string, Missing> missing;
  for (const audit::Tree& tree : survey.trees) {
    for (const audit::Resolution* resolution : audit::reached_under(tree, policy)) {
      if (resolution->state == audit::Resolution::State::missing)
        missing.try_emplace(resolution->name, missing_in(tree, *resolution));
      const bool bundled = resolution->state == audit::Resolution::State::found &&
                           resolution->library->home == audit::Library::Home::system;
      if (bundled && !contains(libraries, resolution->library)) libraries.push_back(resolution->library);
    }
  }
  refuse_missing(missing, {"add its folder to ", Setting::library_path});
  return libraries;
}

Plan plan_repair(const wheel::Contents& contents, const audit::Survey& survey, const RepairPolicy& target,
                 const std::map<const audit::Library*, std::string>& hashes, const Options& options) {
  const wheel::Wheel& wheel = *contents.wheel;
  const audit::Policy& policy = survey.policies[target.rank];
  Plan plan{.file_name = wheel.file_name(),
            .policy = policy.name,
            .warnings = audit::survey_warnings(survey, options.exclude)};
  for (const Strings& more : {target.warnings, audit::duplicate_warnings(contents)}) {
    append(plan.warnings, more);
  }
  for (const audit::Library* library : libraries_to_bundle(survey, policy)) {
    if (const auto warning = audit::stack_warning(library->name, *library->binary)) plan.warnings.push_back(*warning);
  }
  plan_linkage(wheel, survey, policy, hashes, options, plan);
  if (!options.may_patch) forgo_patching(plan);
  const std::vector<const audit::Package*> linked = note_outside_libraries(survey, policy, plan);
  if (options.require_against) require_packages(wheel, linked, plan);
  if (options.update_tags) retag(wheel, target, plan);
  return plan;
}

}  // namespace wheelyard::repair
