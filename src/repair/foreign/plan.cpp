#include "repair/foreign/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/foreign/show.hpp"
#include "audit/foreign/tags.hpp"
#include "audit/warnings.hpp"
#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair::foreign {
namespace {

void refuse_unmet_needs(const Job& job, Plan& plan) {
  const bool windows = job.graph.format == binary::Format::pe;
  std::map<std::string, Missing> missing;
  for (const Node& node : job.graph.nodes) {
    for (const Need& need : node.needs) {
      if (need.state == Need::State::python) {
        throw SettingError(
            fmt::format("{} cannot be bundled: {} ({})", need.name, why_left_out(need), node.chain(need.name)),
            {"link modules with -undefined dynamic_lookup in its place; ", Setting::exclude, " keeps the link as it is",
             Message::if_available({", and ", Setting::bundle, " overrules this"})});
      }
      if (need.state != Need::State::missing || node.package != nullptr) continue;
      if (!windows && (job.options.macos.ignore_missing || contains(node.binary->optional_needs, need.name))) {
        add_once(plan.warnings, fmt::format("{} is not found, and is left out ({})", need.name, node.chain(need.name)));
      } else {
        missing.try_emplace(need.name, Missing{node.chain(need.name), need.searched});
      }
    }
  }
  refuse_missing(missing, {"name the folder that has it for " + join(job.graph.archs, " and ") + " with ",
                           windows ? Setting::dll_path : Setting::dylib_path});
}

Grafts start_grafts(const Job& job) {
  Grafts grafts;
  std::vector<Graft*> list;
  for (const Node& node : job.graph.nodes) {
    if (!node.is_bundled()) continue;
    std::string needed = posix::name_of(node.name);
    if (node.parent != nullptr) {
      const auto need = std::ranges::find(node.parent->needs, &node, &Need::node);
      if (need != node.parent->needs.end()) needed = need->name;
    }
    list.push_back(&(grafts[&node] = {needed, node.chain(), node.name, node.place, node.place}));
  }
  parallel_for(list.size(), job.options.threads,
               [&](size_t i) { list[i]->sha256 = to_hex(sha256(*job.files.open(list[i]->real_path))); });
  return grafts;
}

// Returns the packages that are linked to.
std::vector<const audit::Package*> note_outside(const Graph& graph, Plan& plan) {
  std::vector<const audit::Package*> packages;
  for (const Node& node : graph.nodes) {
    for (const Need& need : node.needs) {
      if (node.package != nullptr) continue;
      if (need.state == Need::State::excluded || need.state == Need::State::driver)
        note_left_out({need.name, why_left_out(need)}, need.state == Need::State::excluded, node.chain(need.name),
                      plan);
      if (need.node != nullptr && need.node->package != nullptr)
        note_link(need.name, *need.node->package, need.node->place, packages, plan);
    }
  }
  return packages;
}

}  // namespace

audit::foreign::GraphOptions graph_options(const Options& options) {
  audit::foreign::GraphOptions search = options.search;
  search.exclude = options.exclude;
  search.provided = options.provided;
  search.bundle = options.bundle;
  for (const std::string& folder : options.system.library_path) add_unique(search.folders, folder);
  return search;
}

std::string with_lib_sdir(const std::string& folder, const Options& options, std::string_view usual) {
  const std::string suffix = options.foreign_lib_sdir.value_or(std::string(usual));
  std::string path = posix::normal(folder + suffix);
  if (path.empty() || posix::escapes(path) || suffix.find_first_of("\\:") != std::string::npos) {
    throw SettingError::bad_usage({Setting::lib_sdir, " " + suffix + " leads out of the wheel"},
                                  "give one such as " + std::string(usual));
  }
  return path;
}

void add_graft(const Job& job, Graft graft, Plan& plan) {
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
  for (const wheel::Member& member : job.contents.members) {
    if (!to_lower(member.name()).ends_with(name) || place_of(member.name()) != place) continue;
    if (to_hex(member.sha256) != graft.sha256) throw clash("the wheel's own " + member.name());
  }
  plan.grafts.push_back(std::move(graft));
}

Plan plan_repair(const Job& job) {
  const wheel::Wheel& wheel = *job.contents.wheel;
  if (const Strings faults = audit::foreign::arch_faults(job.contents); !faults.empty()) {
    throw Error(wheel.file_name() + ": " + join(faults, "; "), "build it for each architecture that its tag promises");
  }
  Plan plan{.file_name = wheel.file_name(), .warnings = job.graph.warnings};
  for (const std::string& warning : audit::duplicate_warnings(job.contents)) plan.warnings.push_back(warning);
  refuse_unmet_needs(job, plan);
  (job.graph.format == binary::Format::pe ? plan_windows : plan_macos)(job, start_grafts(job), plan);
  if (!job.options.may_patch) forgo_patching(plan);
  const std::vector<const audit::Package*> linked = note_outside(job.graph, plan);
  if (job.options.require_against) require_packages(wheel, linked, plan);

  const Strings platforms = audit::foreign::deserved_platforms(job.contents, job.graph);
  plan.policy = join(platforms, ".");
  if (job.options.update_tags && platforms != wheel.name().platforms) {
    retag(wheel, {.added_tags = platforms, .removed_tags = wheel.name().platforms}, plan);
  }
  return plan;
}

}  // namespace wheelyard::repair::foreign
