#include "repair/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/warnings.hpp"
#include "repair/linkage.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

std::string describe_missing(const audit::Tree& tree, const audit::Resolution& resolution) {
  Strings searched;
  for (const std::string& folder : resolution.searched) {
    searched.push_back(folder.starts_with('/') ? folder : replace_all(folder, wheel::site_packages, "<site-packages>"));
  }
  return fmt::format(
      "Cannot repair wheel, because required library \"{}\" could not be located\n  needed by: {}\n  searched: {}",
      resolution.name, tree.chain_to(resolution), searched.empty() ? "nowhere" : join(searched, ", "));
}

void note_left_out(const audit::Tree& tree, const audit::Resolution& resolution, Plan& plan) {
  if (std::ranges::find(plan.left_out, resolution.name, &LeftOut::needed) != plan.left_out.end()) return;
  plan.left_out.push_back({resolution.name, audit::why_left_out(resolution)});
  if (resolution.state == audit::Resolution::State::excluded) return;
  plan.warnings.push_back(
      fmt::format("{} is not bundled: {} ({}). Confirm this with --exclude, or overrule it with --bundle",
                  resolution.name, plan.left_out.back().reason, tree.chain_to(resolution)));
}

// Returns the packages that are linked to.
std::vector<const audit::Package*> note_outside_libraries(const audit::Survey& survey, const audit::Policy& policy,
                                                          Plan& plan) {
  std::vector<const audit::Package*> packages;
  for (const audit::Tree& tree : survey.trees) {
    for (const audit::Resolution* resolution : audit::reached_under(tree, policy)) {
      if (resolution->is_waived()) note_left_out(tree, *resolution, plan);
      const audit::Package* package = resolution->library != nullptr ? resolution->library->package : nullptr;
      if (package == nullptr || std::ranges::find(plan.links, resolution->name, &Link::needed) != plan.links.end())
        continue;
      plan.links.push_back({resolution->name, package->project, package->version.to_string(),
                            replace_all(resolution->library->place, std::string(wheel::site_packages) + "/", "")});
      if (!contains(packages, package)) packages.push_back(package);
    }
  }
  return packages;
}

// Tidying a search path is not needed for the wheel to work, so it alone does not fail --patcher none.
void forgo_patching(Plan& plan) {
  Strings members;
  for (const BinaryEdit& edit : plan.edits) {
    if (edit.relinked || !edit.changes.removed_needs.empty()) members.push_back(edit.member);
    if (edit.removed_entries.empty()) continue;
    plan.warnings.push_back(
        fmt::format("{} keeps '{}' in its search path", edit.member, join(edit.removed_entries, ":")));
  }
  if (!members.empty()) {
    throw Error("The 'none' patcher can't patch the following files:\n" + join(members, "\n"),
                "leave out --patcher, or exclude their libraries");
  }
  plan.edits.clear();
}

}  // namespace

void require_packages(const wheel::Wheel& wheel, const std::vector<const audit::Package*>& packages, Plan& plan) {
  packaging::Metadata metadata = wheel.metadata();
  for (const audit::Package* package : packages) {
    // A range that admits the package is its author's choice; a bare name says nothing about the ABI.
    const auto suffices = [&](const packaging::Requirement& requirement) {
      return requirement.project() == package->project &&
             (!requirement.url.empty() ||
              (!requirement.specifiers.empty() && requirement.specifiers.contains(package->version)));
    };
    if (std::ranges::any_of(audit::active_requirements(metadata, wheel.name()), suffices)) continue;
    packaging::pin_requirement(metadata, package->project, package->version.without_local());
    plan.pins.push_back(package->project + "==" + package->version.without_local().to_string());
    // The requirement that took the pin may be for another system.
    if (std::ranges::none_of(audit::active_requirements(metadata, wheel.name()), suffices))
      metadata.add("Requires-Dist", plan.pins.back());
  }
  if (!plan.pins.empty()) plan.metadata = metadata.to_string();
}

void retag(const wheel::Wheel& wheel, const Target& target, Plan& plan) {
  Strings platforms = wheel.name().platforms;
  const bool was_pure = contains(platforms, "any");
  std::erase_if(platforms, [&](const std::string& tag) { return contains(target.removed_tags, tag); });
  for (const std::string& tag : target.added_tags) add_unique(platforms, tag);
  Strings sorted = platforms;
  std::ranges::sort(sorted);
  plan.file_name = plan.file_name.substr(0, plan.file_name.rfind('-') + 1) + join(sorted, ".") + ".whl";

  // WHEEL follows the file name, which is what installers go by. Its tags that stay keep their order.
  Strings wanted;
  for (const std::string& python : wheel.name().pythons) {
    for (const std::string& abi : wheel.name().abis) {
      for (const std::string& platform : platforms) wanted.push_back(packaging::Tag{python, abi, platform}.to_string());
    }
  }
  packaging::Metadata fields = wheel.wheel_file();
  for (const std::string& tag : wanted) {
    if (!contains(wheel.wheel_file().get_all("Tag"), tag)) fields.add("Tag", tag);
  }
  fields.rewrite("Tag",
                 [&](const std::string& tag) { return contains(wanted, tag) ? std::optional(tag) : std::nullopt; });
  if (was_pure) fields.set("Root-Is-Purelib", "False");
  if (fields.to_string() != wheel.wheel_file().to_string()) plan.wheel_file = fields.to_string();
}

std::vector<const audit::Library*> libraries_to_bundle(const audit::Survey& survey, const audit::Policy& policy) {
  std::vector<const audit::Library*> libraries;
  std::map<std::string, std::string> missing;
  for (const audit::Tree& tree : survey.trees) {
    for (const audit::Resolution* resolution : audit::reached_under(tree, policy)) {
      if (resolution->state == audit::Resolution::State::missing)
        missing.try_emplace(resolution->name, describe_missing(tree, *resolution));
      const bool bundled = resolution->state == audit::Resolution::State::found &&
                           resolution->library->home == audit::Library::Home::system;
      if (bundled && !contains(libraries, resolution->library)) libraries.push_back(resolution->library);
    }
  }
  if (missing.empty()) return libraries;
  Strings messages;
  for (const auto& [name, message] : missing) messages.push_back(message);
  throw Error(
      join(messages, "\n"),
      "add its folder to LD_LIBRARY_PATH; if another wheel ships it, use --against; if users have it, --exclude");
}

Plan plan_repair(const wheel::Contents& contents, const audit::Survey& survey, const Target& target,
                 const std::map<const audit::Library*, std::string>& hashes, const Options& options) {
  const wheel::Wheel& wheel = *contents.wheel;
  const audit::Policy& policy = survey.policies[target.rank];
  Plan plan{.file_name = wheel.file_name(),
            .policy = policy.name,
            .warnings = audit::survey_warnings(survey, options.exclude)};
  for (const Strings& more : {target.warnings, audit::duplicate_warnings(contents)}) {
    plan.warnings.insert(plan.warnings.end(), more.begin(), more.end());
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
