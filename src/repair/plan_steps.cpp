#include "repair/plan_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "audit/macos/minimum_version.hpp"
#include "audit/providers/shippers.hpp"
#include "audit/tags.hpp"
#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"
#include "repair/provider_requirements.hpp"
#include "wheel/layout.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::repair {
namespace {

void refuse_unmet_needs(const WholeWheelInput& input, const TracedNeeds& needs, Plan& plan) {
  const bool is_windows = wheel::format_of(input.contents.wheel->name()) == binary::Format::pe;
  TracedNeeds missing;
  for (const auto& [graph, need] : needs) {
    if (need.state == Need::State::python) {
      throw SettingError(
          fmt::format("{} cannot be bundled: {} ({})", need.name, need.why_left_out(), graph.chain_to(need)),
          {"link modules with -undefined dynamic_lookup in its place; ", Setting::exclude, " keeps the link as it is",
           Message::if_available({", and ", Setting::bundle, " overrules this"})});
    }
    if (need.state != Need::State::missing) continue;
    if (!is_windows &&
        (input.options.macos.ignore_missing || contains(need.requester->binary->optional_needs, need.name))) {
      add_once(plan.warnings, fmt::format("{} is not found, and is left out ({})", need.name, graph.chain_to(need)));
    } else {
      missing.push_back({graph, need});
    }
  }
  refuse_missing(*input.contents.wheel, input.providers, missing,
                 {"name the folder that has it for " + join(input.archs, " and ") + " with ",
                  is_windows ? Setting::dll_path : Setting::dylib_path});
}

Grafts start_grafts(const WholeWheelInput& input) {
  const audit::Libraries bundled = filtered(input.graph.libraries(), &Library::on_build_machine);
  Grafts grafts;
  for (const auto& [library, hash] : hash_libraries(bundled, input.files, input.options)) {
    const Need* need = input.graph.loaded_for(*library);
    grafts[library] = {need != nullptr ? need->name : posix::name_of(library->name),
                       input.graph.chain_to(*library),
                       library->name,
                       library->place,
                       library->place,
                       hash};
  }
  return grafts;
}

void record_left_out(const Graph& graph, const Need& need, Plan& plan) {
  if (find_by(plan.left_out, &LeftOut::needed, need.name) != nullptr) return;
  plan.left_out.push_back({need.name, need.why_left_out()});
  if (need.state == Need::State::excluded) return;
  plan.warnings.push_back({fmt::format("{} is not bundled: {} ({}). Confirm this with ", need.name, need.why_left_out(),
                                       graph.chain_to(need)),
                           Setting::exclude, Message::if_available({", or overrule it with ", Setting::bundle})});
}

// For a repair that may not patch: throws if the wheel would not work without the edits, and drops them. The wheel
// works without a tidied search path, so such an edit alone is only a warning.
void drop_edits(Plan& plan) {
  Strings members;
  for (const BinaryEdit& edit : plan.edits) {
    if (edit.relinked || !edit.changes.removed_needs.empty()) members.push_back(edit.member);
    if (edit.changes.mend_signature) plan.warnings.emplace_back(edit.member + " stays without a valid signature");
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

}  // namespace

Hashes hash_libraries(const audit::Libraries& libraries, const FileSystem& files, const Options& options) {
  Hashes hashes;
  for (const Library* library : libraries) hashes[library];
  parallel_for(libraries.size(), options.threads, [&](size_t i) {
    const auto file = files.open(libraries[i]->place);
    hashes.at(libraries[i]) = to_hex(options.cache ? options.cache->digest(*file) : sha256(*file));
  });
  return hashes;
}

void refuse_missing(const wheel::Wheel& wheel, const audit::Packages& providers, const TracedNeeds& needs,
                    const Message& how_to_find) {
  std::map<std::string, std::string> messages;  // by needed name
  for (const auto& [graph, need] : needs) {
    if (need.state != Need::State::missing) continue;
    Strings searched;
    for (const std::string& folder : need.searched)
      searched.push_back(folder.starts_with('/') ? folder
                                                 : replace_all(folder, wheel::site_packages, "<site-packages>"));
    messages.try_emplace(
        need.name, fmt::format("Cannot repair wheel, because required library \"{}\" could not be located\n  needed "
                               "by: {}\n  searched: {}",
                               need.name, graph.chain_to(need), searched.empty() ? "nowhere" : join(searched, ", ")));
  }
  if (messages.empty()) return;
  const Strings lines = mapped(messages, [](const auto& entry) { return entry.second; });
  // The usual advice would lead to bundling a second PyTorch.
  Strings others = mapped(messages, [](const auto& entry) { return entry.first; });
  Messages clauses = audit::take_shipper_hints(others, wheel, providers);
  if (!others.empty()) {
    clauses.push_back({clauses.empty() ? "" : "for " + join(others, ", ") + ", ", how_to_find,
                       "; if another wheel ships it, use ", Setting::against, "; if users have it, ",
                       Setting::exclude});
  }
  Message hint = clauses.front();
  for (size_t i = 1; i < clauses.size(); ++i) hint = {hint, "; ", clauses[i]};
  throw SettingError(join(lines, "\n"), hint);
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

std::string moved_member(const wheel::Wheel& wheel, const Library& script) {
  return wheel.name().name + ".scripts/" + posix::name_of(script.name);
}

void warn_of_duplicates(const wheel::Contents& contents, Plan& plan) {
  std::map<std::string, audit::Members> by_hash;
  for (const wheel::Member* member : audit::binary_members(contents)) {
    if (member->binary->dynamic) by_hash[member->sha256].push_back(member);
  }
  for (const auto& [hash, copies] : by_hash) {
    if (copies.size() < 2) continue;
    plan.warnings.emplace_back(fmt::format("one library is shipped {} times, wasting {} when installed: {}",
                                           copies.size(), human_size(copies[0]->entry->size * (copies.size() - 1)),
                                           join(mapped(copies, &wheel::Member::name), ", ")));
  }
}

void finish_links(const wheel::Wheel& wheel, const audit::Packages& providers, const TracedNeeds& needs,
                  const Options& options, Plan& plan) {
  if (!options.may_patch) drop_edits(plan);
  audit::Packages linked;
  for (const auto& [graph, need] : needs) {
    if (need.is_left_out()) record_left_out(graph, need, plan);
    if (need.library == nullptr || !need.library->in_provider()) continue;
    if (find_by(plan.links, &Link::needed, need.name) != nullptr) continue;
    const audit::Package* provider = need.library->package;
    plan.links.push_back({need.name, provider->project, provider->version.to_string(),
                          wheel::within_site(need.library->place).value_or(need.library->place)});
    if (!contains(linked, provider)) linked.push_back(provider);
  }
  require_providers(wheel, linked, providers, options, plan);
}

void retag(const wheel::Wheel& wheel, const Strings& added_tags, const Strings& removed_tags, Plan& plan) {
  packaging::WheelName name = wheel.name();
  std::erase_if(name.platforms, [&](const std::string& tag) { return contains(removed_tags, tag); });
  for (const std::string& tag : added_tags) add_unique(name.platforms, tag);
  Strings sorted = name.platforms;
  std::ranges::sort(sorted);
  const std::string ending = (name.variant.empty() ? "" : "-" + name.variant) + ".whl";
  const size_t platforms = plan.file_name.rfind('-', plan.file_name.size() - ending.size() - 1) + 1;
  plan.file_name = plan.file_name.substr(0, platforms) + join(sorted, ".") + ending;

  // WHEEL must match the file name, which is what installers go by. The tags that it keeps stay in their order.
  const Strings wanted = mapped(name.tags(), &packaging::Tag::to_string);
  packaging::Metadata fields = wheel.wheel_file();
  for (const std::string& tag : wanted) {
    if (!contains(wheel.wheel_file().get_all("Tag"), tag)) fields.add("Tag", tag);
  }
  fields.rewrite("Tag",
                 [&](const std::string& tag) { return contains(wanted, tag) ? std::optional(tag) : std::nullopt; });
  if (contains(wheel.name().platforms, "any")) fields.set("Root-Is-Purelib", "False");
  if (fields.to_string() != wheel.wheel_file().to_string()) plan.wheel_file = fields.to_string();
}

void add_graft(const wheel::Contents& contents, Graft graft, Plan& plan) {
  const auto place_of = [](const std::string& member) { return to_lower(wheel::installed_path(member)); };
  const std::string place = place_of(graft.member);
  const auto clash = [&](const std::string& other) {
    return SettingError(fmt::format("{} and {} would both be {}", other, graft.source, graft.member),
                        {"link to one library of that name, or leave one out with ", Setting::exclude});
  };
  for (const Graft& other : plan.grafts) {
    if (place_of(other.member) != place) continue;
    if (other.sha256 != graft.sha256) throw clash(other.source);
    return;
  }
  const std::string name = posix::name_of(place);
  for (const wheel::Member& member : contents.members) {
    if (!to_lower(member.name()).ends_with(name) || place_of(member.name()) != place) continue;
    if (to_hex(member.sha256) != graft.sha256) throw clash("the wheel's own " + member.name());
  }
  plan.grafts.push_back(std::move(graft));
}

Plan plan_whole_wheel(const WholeWheelInput& input, Messages warnings, LinkPlanner& plan_links) {
  const wheel::Wheel& wheel = *input.contents.wheel;
  if (const Strings faults = audit::missing_arch_faults(input.contents); !faults.empty()) {
    throw Error(wheel.file_name() + ": " + join(faults, "; "), "build it for each architecture that its tag promises");
  }
  TracedNeeds needs;
  for (const Need& need : input.graph.needs()) {
    if (!need.requester->in_provider()) needs.push_back({input.graph, need});
  }
  Plan plan{.file_name = wheel.file_name(), .warnings = std::move(warnings)};
  warn_of_duplicates(input.contents, plan);
  refuse_unmet_needs(input, needs, plan);
  plan_links(input, start_grafts(input), plan);
  finish_links(wheel, input.providers, needs, input.options, plan);

  const Strings platforms = audit::platforms_after_repair(input.contents, input.graph, input.options.macos.target);
  plan.policy = join(platforms, ".");
  if (input.options.update_tags && platforms != wheel.name().platforms)
    retag(wheel, platforms, wheel.name().platforms, plan);
  return plan;
}

}  // namespace wheelyard::repair
