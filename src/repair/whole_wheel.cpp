#include "repair/whole_wheel.hpp"

#include <fmt/core.h>

#include <utility>

#include "audit/macos/minimum_version.hpp"
#include "audit/tags.hpp"
#include "base/text/posix_path.hpp"
#include "repair/plan_steps.hpp"
#include "wheel/layout.hpp"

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
  refuse_missing(missing, {"name the folder that has it for " + join(input.archs, " and ") + " with ",
                           is_windows ? Setting::dll_path : Setting::dylib_path});
}

Grafts start_grafts(const WholeWheelInput& input) {
  audit::Libraries bundled = input.graph.libraries();
  std::erase_if(bundled, [](const Library* library) { return !library->on_build_machine(); });
  Grafts grafts;
  for (const auto& [library, hash] : hash_libraries(bundled, input.files, input.options.threads)) {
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

}  // namespace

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
  if (!input.options.may_patch) drop_edits(plan);
  record_unbundled(wheel, needs, input.options, plan);

  const Strings platforms = audit::platforms_after_repair(input.contents, input.graph);
  plan.policy = join(platforms, ".");
  if (input.options.update_tags && platforms != wheel.name().platforms)
    retag(wheel, platforms, wheel.name().platforms, plan);
  return plan;
}

}  // namespace wheelyard::repair
