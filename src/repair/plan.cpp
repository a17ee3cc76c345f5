#include "repair/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "wheel/layout.hpp"

namespace wheelyard::repair {

void refuse_missing(const std::map<std::string, Missing>& missing, const Message& how_to_find) {
  if (missing.empty()) return;
  Strings messages;
  for (const auto& [name, library] : missing) {
    messages.push_back(fmt::format(
        "Cannot repair wheel, because required library \"{}\" could not be located\n  needed by: {}\n  searched: {}",
        name, library.chain, library.searched.empty() ? "nowhere" : join(library.searched, ", ")));
  }
  throw SettingError(join(messages, "\n"), {how_to_find, "; if another wheel ships it, use ", Setting::against,
                                            "; if users have it, ", Setting::exclude});
}

void note_left_out(const LeftOut& library, bool was_asked_for, const std::string& chain, Plan& plan) {
  if (std::ranges::find(plan.left_out, library.needed, &LeftOut::needed) != plan.left_out.end()) return;
  plan.left_out.push_back(library);
  if (was_asked_for) return;
  plan.warnings.push_back(
      {fmt::format("{} is not bundled: {} ({}). Confirm this with ", library.needed, library.reason, chain),
       Setting::exclude, Message::if_available({", or overrule it with ", Setting::bundle})});
}

void note_link(const std::string& needed, const audit::Package& package, const std::string& place,
               std::vector<const audit::Package*>& linked, Plan& plan) {
  if (std::ranges::find(plan.links, needed, &Link::needed) != plan.links.end()) return;
  plan.links.push_back({needed, package.project, package.version.to_string(),
                        replace_all(place, std::string(wheel::site_packages) + "/", "")});
  if (!contains(linked, &package)) linked.push_back(&package);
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
  // On Linux a graft comes with an edit, which is all that auditwheel names.
  const bool names_grafts = members.empty();
  for (const Graft& graft : plan.grafts) {
    if (names_grafts && !graft.changes.empty()) members.push_back(graft.source);
  }
  if (!members.empty()) {
    throw SettingError("The 'none' patcher can't patch the following files:\n" + join(members, "\n"),
                       {"leave out ", Setting::patcher, ", or exclude their libraries"});
  }
  plan.edits.clear();
}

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

void retag(const wheel::Wheel& wheel, const RepairPolicy& target, Plan& plan) {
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

}  // namespace wheelyard::repair
