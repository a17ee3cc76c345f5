#include "repair/plan_steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

void record_left_out(const TracedNeed& traced, Plan& plan) {
  const Need& need = traced.need;
  if (std::ranges::find(plan.left_out, need.name, &LeftOut::needed) != plan.left_out.end()) return;
  plan.left_out.push_back({need.name, need.why_left_out()});
  if (need.state == Need::State::excluded) return;
  plan.warnings.push_back({fmt::format("{} is not bundled: {} ({}). Confirm this with ", need.name, need.why_left_out(),
                                       traced.graph.chain_to(need)),
                           Setting::exclude, Message::if_available({", or overrule it with ", Setting::bundle})});
}

void require_providers(const wheel::Wheel& wheel, const std::vector<const audit::Package*>& providers, Plan& plan) {
  packaging::Metadata metadata = wheel.metadata();
  for (const audit::Package* provider : providers) {
    // A range that admits the provider is the author's choice, and stays. A bare name says nothing about the ABI.
    const auto suffices = [&](const packaging::Requirement& requirement) {
      return requirement.project() == provider->project &&
             (!requirement.url.empty() ||
              (!requirement.specifiers.empty() && requirement.specifiers.contains(provider->version)));
    };
    if (std::ranges::any_of(audit::active_requirements(metadata, wheel.name()), suffices)) continue;
    packaging::pin_requirement(metadata, provider->project, provider->version.without_local());
    plan.pins.push_back(provider->project + "==" + provider->version.without_local().to_string());
    // The requirement that was pinned may have a marker for another system.
    if (std::ranges::none_of(audit::active_requirements(metadata, wheel.name()), suffices))
      metadata.add("Requires-Dist", plan.pins.back());
  }
  if (!plan.pins.empty()) plan.metadata = metadata.to_string();
}

}  // namespace

Hashes hash_libraries(const audit::Libraries& libraries, const FileSystem& files, unsigned threads) {
  Hashes hashes;
  for (const Library* library : libraries) hashes[library];
  parallel_for(libraries.size(), threads,
               [&](size_t i) { hashes.at(libraries[i]) = to_hex(sha256(*files.open(libraries[i]->place))); });
  return hashes;
}

void refuse_missing(const TracedNeeds& missing, const Message& how_to_find) {
  if (missing.empty()) return;
  std::map<std::string, std::string> messages;  // by needed name
  for (const auto& [graph, need] : missing) {
    Strings searched;
    for (const std::string& folder : need.searched)
      searched.push_back(folder.starts_with('/') ? folder
                                                 : replace_all(folder, wheel::site_packages, "<site-packages>"));
    messages.try_emplace(
        need.name, fmt::format("Cannot repair wheel, because required library \"{}\" could not be located\n  needed "
                               "by: {}\n  searched: {}",
                               need.name, graph.chain_to(need), searched.empty() ? "nowhere" : join(searched, ", ")));
  }
  Strings lines;
  for (const auto& [name, message] : messages) lines.push_back(message);
  throw SettingError(join(lines, "\n"), {how_to_find, "; if another wheel ships it, use ", Setting::against,
                                         "; if users have it, ", Setting::exclude});
}

std::string libraries_folder(const std::string& stem, const Options& options, const std::string& usual_suffix) {
  const std::string suffix = options.lib_sdir.value_or(usual_suffix);
  std::string path = posix::normal(stem + suffix);
  if (path.empty() || posix::escapes(path) || suffix.find_first_of("\\:") != std::string::npos) {
    throw SettingError::bad_usage({Setting::lib_sdir, " " + suffix + " leads out of the wheel"},
                                  "give a suffix such as " + usual_suffix);
  }
  return path;
}

void warn_of_duplicates(const wheel::Contents& contents, Plan& plan) {
  std::map<std::string, audit::Members> by_hash;
  for (const wheel::Member* member : audit::binary_members(contents)) {
    if (member->binary->dynamic) by_hash[member->sha256].push_back(member);
  }
  for (const auto& [hash, copies] : by_hash) {
    if (copies.size() < 2) continue;
    Strings names;
    for (const wheel::Member* copy : copies) names.push_back(copy->name());
    plan.warnings.emplace_back(fmt::format("one library is shipped {} times, wasting {} when installed: {}",
                                           copies.size(), human_size(copies[0]->entry->size * (copies.size() - 1)),
                                           join(names, ", ")));
  }
}

// The wheel works without a tidied search path, so such an edit alone is only a warning.
void drop_edits(Plan& plan) {
  Strings members;
  for (const BinaryEdit& edit : plan.edits) {
    if (edit.relinked || !edit.changes.removed_needs.empty()) members.push_back(edit.member);
    if (edit.removed_entries.empty()) continue;
    plan.warnings.push_back(
        fmt::format("{} keeps '{}' in its search path", edit.member, join(edit.removed_entries, ":")));
  }
  // auditwheel only names the wheel's own binaries. On Linux, every graft comes with an edit of one.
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

void record_unbundled(const wheel::Wheel& wheel, const TracedNeeds& needs, const Options& options, Plan& plan) {
  std::vector<const audit::Package*> providers;
  for (const TracedNeed& traced : needs) {
    const Need& need = traced.need;
    if (need.is_left_out()) record_left_out(traced, plan);
    if (need.library == nullptr || !need.library->in_provider()) continue;
    if (std::ranges::find(plan.links, need.name, &Link::needed) != plan.links.end()) continue;
    const audit::Package* provider = need.library->package;
    plan.links.push_back({need.name, provider->project, provider->version.to_string(),
                          wheel::within_site(need.library->place).value_or(need.library->place)});
    if (!contains(providers, provider)) providers.push_back(provider);
  }
  if (options.require_against) require_providers(wheel, providers, plan);
}

void retag(const wheel::Wheel& wheel, const Strings& added_tags, const Strings& removed_tags, Plan& plan) {
  Strings platforms = wheel.name().platforms;
  const bool was_pure = contains(platforms, "any");
  std::erase_if(platforms, [&](const std::string& tag) { return contains(removed_tags, tag); });
  for (const std::string& tag : added_tags) add_unique(platforms, tag);
  Strings sorted = platforms;
  std::ranges::sort(sorted);
  plan.file_name = plan.file_name.substr(0, plan.file_name.rfind('-') + 1) + join(sorted, ".") + ".whl";

  // WHEEL must match the file name, which is what installers go by. The tags that it keeps stay in their order.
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
