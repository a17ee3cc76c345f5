#include "run/wheelhouse.hpp"

#include <algorithm>
#include <set>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "packaging/name.hpp"
#include "packaging/requirement.hpp"
#include "publish/wheelhouse.hpp"

namespace wheelyard::run {
namespace {

struct Candidate {
  stack::PackageInCell package;
  plan::FinishedWheel wheel;
  bool failed = false;
  bool listed = false;
};

std::vector<Candidate> candidates_of(const plan::Plan& plan, const plan::WheelsByCell& wheels) {
  std::vector<Candidate> candidates;
  for (const plan::PlannedCell& cell : plan.cells) {
    const plan::CellWheels of_cell = value_or(wheels, cell.resolved.cell.id);
    for (const std::string& name : cell.packages) {
      if (of_cell.contains(name)) candidates.push_back({{&cell.resolved, &cell.resolved.at(name)}, of_cell.at(name)});
    }
  }
  return candidates;
}

void judge_candidates(const plan::Handover& handover, const plan::WheelsByCell& wheels, lock::InputResolver& resolver,
                      std::vector<Candidate>& candidates) {
  std::set<std::string> failed_wheels;
  for (Candidate& candidate : candidates) {
    const plan::Verdict verdict = handover.verdict(candidate.package, wheels.at(candidate.package.cell().id), resolver);
    for (const std::string& why : verdict.outdated)
      console::warning(candidate.wheel.record.file + " is not listed: " + why);
    candidate.listed = verdict.missing.empty();
    if (!verdict.failed.empty() || !verdict.allowed_failures.empty()) {
      failed_wheels.insert(candidate.package.cell().variant + candidate.wheel.identity);
    }
  }
  std::set<std::string> passed;
  std::set<std::string> needed;
  for (Candidate& candidate : candidates) {
    const stack::PackageInCell& package = candidate.package;
    const Strings needs = package.resolved->run_closure(package.name());
    candidate.failed = failed_wheels.contains(package.cell().variant + candidate.wheel.identity);
    candidate.listed = candidate.listed && !candidate.failed &&
                       std::ranges::all_of(
                           needs, [&](const std::string& name) { return passed.contains(package.sibling(name).id()); });
    if (!candidate.listed) continue;
    passed.insert(package.id());
    for (const std::string& name : needs) needed.insert(package.sibling(name).id());
  }
  // A wheel from elsewhere is listed if a listed wheel needs it, because its own index may drop that version.
  for (Candidate& candidate : candidates) {
    const stack::Settings& settings = *candidate.package.settings;
    if (!settings.is_built() && !settings.publish && !needed.contains(candidate.package.id())) candidate.listed = false;
  }
}

// The command names the wheels that no other requires. It uses other indexes only if a requirement is not here.
std::string install_command(const fs::path& folder, const std::vector<const Candidate*>& wheels) {
  std::set<std::string> projects;
  std::set<std::string> required;
  for (const Candidate* candidate : wheels) {
    projects.insert(packaging::normalize_name(candidate->wheel.record.distribution));
    for (const std::string& line : candidate->wheel.record.requirements) {
      const auto requirement = packaging::Requirement::parse(line);
      const auto markers = packaging::marker_environment(lock::interpreter_of(candidate->package).tags().front());
      if (requirement.may_apply(markers)) required.insert(requirement.project());
    }
  }
  const bool is_complete = std::ranges::includes(projects, required);
  Strings words{"pip", "install", is_complete ? "--index-url" : "--extra-index-url", file_url(folder) + "/"};
  for (const Candidate* candidate : wheels) {
    const report::WheelRecord& record = candidate->wheel.record;
    const bool is_top = !required.contains(packaging::normalize_name(record.distribution));
    if (is_top || candidate == wheels.back()) words.push_back(record.distribution + "==" + record.version);
  }
  return command_for_user(words);
}

void fill_variant(const stack::Workspace& workspace, const plan::Plan& plan, const std::string& variant,
                  const std::vector<Candidate>& candidates, report::RunRecord& record) {
  const fs::path folder = workspace.wheelhouse(variant);
  std::vector<publish::WheelhouseEntry> added;
  Strings withdrawn;
  std::map<std::string, const Candidate*> by_file;
  std::map<std::string, std::vector<const Candidate*>> by_cell;
  for (const Candidate& candidate : candidates) {
    if (candidate.package.cell().variant != variant) continue;
    const report::WheelRecord& wheel = candidate.wheel.record;
    if (candidate.listed) {
      added.push_back({by_file.try_emplace(wheel.file, &candidate).first->second->wheel.path, candidate.package.id()});
      by_cell[candidate.package.cell().id].push_back(&candidate);
    } else if (candidate.failed && fs::exists(folder / wheel.file) &&
               file_sha256_hex(folder / wheel.file) == wheel.sha256) {
      // A wheel from an earlier run may stay, unless it has the same bytes as the one that has now failed.
      withdrawn.push_back(candidate.package.id());
    }
  }
  if (added.empty() && withdrawn.empty()) return;
  publish::update_wheelhouse(folder, added, withdrawn);

  for (report::WheelRecord& wheel : record.wheels) {
    const auto found = by_file.find(wheel.file);
    if (found == by_file.end() || found->second->wheel.record.sha256 != wheel.sha256) continue;
    wheel.listed.push_back(workspace.relative(folder / wheel.file));
  }
  for (const plan::PlannedCell& cell : plan.cells) {
    const auto& wheels = by_cell[cell.resolved.cell.id];
    const auto is_there = [&](const std::string& name) {
      return !cell.resolved.at(name).is_built() ||
             std::ranges::any_of(wheels, [&](const Candidate* candidate) { return candidate->package.name() == name; });
    };
    if (wheels.empty() || !std::ranges::all_of(cell.packages, is_there)) continue;
    record.install.push_back({variant, install_command(folder, wheels)});
    return;
  }
}

}  // namespace

void record_wheels(const plan::Plan& plan, const plan::WheelsByCell& wheels, report::RunRecord& record) {
  std::map<std::string, size_t> places;
  for (const Candidate& candidate : candidates_of(plan, wheels)) {
    const report::WheelRecord& wheel = candidate.wheel.record;
    const auto [place, is_new] = places.try_emplace(wheel.package + wheel.sha256, record.wheels.size());
    if (is_new) record.wheels.push_back(wheel);
    add_unique(record.wheels[place->second].cells, candidate.package.cell().id);
  }
}

void fill_wheelhouse(const stack::Workspace& workspace, const plan::Plan& plan, const plan::WheelsByCell& wheels,
                     lock::InputResolver& resolver, report::RunRecord& record) {
  std::vector<Candidate> candidates = candidates_of(plan, wheels);
  judge_candidates(plan::Handover(workspace.handover()), wheels, resolver, candidates);
  Strings variants;
  for (const Candidate& candidate : candidates) add_unique(variants, candidate.package.cell().variant);
  for (const std::string& variant : variants) fill_variant(workspace, plan, variant, candidates, record);
}

}  // namespace wheelyard::run
