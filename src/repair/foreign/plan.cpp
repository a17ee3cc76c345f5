#include "repair/foreign/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/foreign/show.hpp"
#include "audit/foreign/tags.hpp"
#include "audit/warnings.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair::foreign {
namespace {

void refuse_missing(const Job& job, Plan& plan) {
  const bool windows = job.graph.format == binary::Format::pe;
  std::map<std::string, std::string> missing;
  for (const Node& node : job.graph.nodes) {
    for (const Need& need : node.needs) {
      if (need.state != Need::State::missing || node.package != nullptr) continue;
      if (!windows && (job.options.macos.ignore_missing || contains(node.binary->optional_needs, need.name))) {
        add_unique(plan.warnings,
                   fmt::format("{} is not found, and is left out ({})", need.name, node.chain(need.name)));
        continue;
      }
      missing.try_emplace(need.name, fmt::format("Cannot repair wheel, because required library \"{}\" could not be "
                                                 "located\n  needed by: {}\n  searched: {}",
                                                 need.name, node.chain(need.name),
                                                 need.searched.empty() ? "nowhere" : join(need.searched, ", ")));
    }
  }
  if (missing.empty()) return;
  Strings messages;
  for (const auto& [name, message] : missing) messages.push_back(message);
  throw Error(join(messages, "\n"),
              fmt::format("name the folder that has it for {} with {}; if another wheel ships it, use --against; if "
                          "users have it, --exclude",
                          join(job.graph.archs, " and "), windows ? "--add-path" : "--ldpaths"));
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
      const bool waived = need.state == Need::State::excluded || need.state == Need::State::driver;
      if (waived && std::ranges::find(plan.left_out, need.name, &LeftOut::needed) == plan.left_out.end()) {
        plan.left_out.push_back({need.name, why_left_out(need)});
        if (need.state == Need::State::driver) {
          plan.warnings.push_back(
              fmt::format("{} is not bundled: {} ({}). Confirm this with --exclude, or overrule it with --bundle",
                          need.name, why_left_out(need), node.chain(need.name)));
        }
      }
      const audit::Package* package = need.node != nullptr ? need.node->package : nullptr;
      if (package == nullptr || std::ranges::find(plan.links, need.name, &Link::needed) != plan.links.end()) continue;
      plan.links.push_back({need.name, package->project, package->version.to_string(),
                            within_site(need.node->place).value_or(need.node->place)});
      if (!contains(packages, package)) packages.push_back(package);
    }
  }
  return packages;
}

void refuse_patching(const Plan& plan) {
  Strings files;
  for (const BinaryEdit& edit : plan.edits) files.push_back(edit.member);
  for (const Graft& graft : plan.grafts) {
    if (!graft.changes.empty()) files.push_back(graft.source);
  }
  if (files.empty()) return;
  throw Error("The 'none' patcher can't patch the following files:\n" + join(files, "\n"),
              "leave out --patcher, or exclude their libraries");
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

std::optional<std::string> within_site(const std::string& installed) {
  const std::string prefix = std::string(wheel::site_packages) + "/";
  return installed.starts_with(prefix) ? std::optional(installed.substr(prefix.size())) : std::nullopt;
}

std::string with_lib_sdir(const std::string& folder, const Options& options, std::string_view usual) {
  const std::string suffix = options.foreign_lib_sdir.value_or(std::string(usual));
  std::string path = posix::normal(folder + suffix);
  if (path.empty() || posix::escapes(path) || suffix.find_first_of("\\:") != std::string::npos) {
    throw UsageError("--lib-sdir " + suffix + " leads out of the wheel", "give one such as " + std::string(usual));
  }
  return path;
}

void add_graft(const Job& job, Graft graft, Plan& plan) {
  const auto place_of = [](const std::string& member) { return to_lower(wheel::installed_path(member)); };
  const std::string place = place_of(graft.member);
  const auto clash = [&](const std::string& other) {
    return Error(fmt::format("{} and {} would both be {}", other, graft.source, graft.member),
                 "link to one library of that name, or leave one out with --exclude");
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
  refuse_missing(job, plan);
  (job.graph.format == binary::Format::pe ? plan_windows : plan_macos)(job, start_grafts(job), plan);
  if (!job.options.may_patch) refuse_patching(plan);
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
