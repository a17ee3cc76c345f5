#include "run/wheelhouse_step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "packaging/name.hpp"
#include "packaging/requirement.hpp"
#include "publish/wheelhouse.hpp"

namespace wheelyard::run {
namespace {

struct Candidate {
  stack::PackageInCell unit;
  plan::FinishedWheel product;
  bool failed = false;
  bool listed = false;
};

std::vector<Candidate> candidates_of(const RunContext& run) {
  std::vector<Candidate> candidates;
  for (const plan::PlannedCell& cell : run.plan.cells) {
    for (const std::string& name : cell.packages) {
      const stack::PackageInCell unit{&cell.resolved, &cell.resolved.at(name)};
      if (auto product = run.products.find(unit.id())) candidates.push_back({unit, std::move(*product)});
    }
  }
  return candidates;
}

void judge_candidates(const RunContext& run, std::vector<Candidate>& candidates) {
  std::set<std::string> failed_wheels;
  for (Candidate& candidate : candidates) {
    const Verdict verdict = run.verdict(candidate.unit);
    candidate.listed = verdict.missing.empty();
    if (!verdict.failed.empty() || !verdict.allowed_failures.empty()) {
      failed_wheels.insert(candidate.unit.cell().variant + candidate.product.identity);
    }
  }
  std::set<std::string> passed;
  std::set<std::string> needed;
  for (Candidate& candidate : candidates) {
    const stack::PackageInCell& unit = candidate.unit;
    const Strings needs = unit.resolved->run_closure(unit.name());
    candidate.failed = failed_wheels.contains(unit.cell().variant + candidate.product.identity);
    candidate.listed =
        candidate.listed && !candidate.failed &&
        std::ranges::all_of(needs, [&](const std::string& name) { return passed.contains(unit.sibling(name).id()); });
    if (!candidate.listed) continue;
    passed.insert(unit.id());
    for (const std::string& name : needs) needed.insert(unit.sibling(name).id());
  }
  // A wheel from elsewhere is listed for the sake of those that pin it: its own index may drop it tomorrow.
  for (Candidate& candidate : candidates) {
    const stack::Settings& settings = *candidate.unit.settings;
    if (!settings.is_built() && !settings.publish && !needed.contains(candidate.unit.id())) candidate.listed = false;
  }
}

// It names the wheels that no other requires. Other indexes are left out unless something must come from there.
std::string install_command(const fs::path& folder, const std::vector<const Candidate*>& wheels) {
  std::set<std::string> projects;
  std::set<std::string> required;
  for (const Candidate* wheel : wheels) {
    projects.insert(packaging::normalize_name(wheel->product.record.distribution));
    for (const std::string& line : wheel->product.record.requirements) {
      const auto requirement = packaging::Requirement::parse(line);
      const auto markers = packaging::marker_environment(lock::target_of(wheel->unit).tags().front());
      if (requirement.may_apply(markers)) required.insert(requirement.project());
    }
  }
  const bool closed = std::ranges::includes(projects, required);
  Strings words{"pip", "install", closed ? "--index-url" : "--extra-index-url", file_url(folder) + "/"};
  for (const Candidate* wheel : wheels) {
    const report::WheelRecord& record = wheel->product.record;
    const bool is_top = !required.contains(packaging::normalize_name(record.distribution));
    if (is_top || &wheel == &wheels.back()) words.push_back(record.distribution + "==" + record.version);
  }
  return command_for_user(words);
}

void fill_variant(const RunContext& run, const std::string& variant, const std::vector<const Candidate*>& candidates,
                  report::RunRecord& record) {
  const fs::path folder = run.workspace.wheelhouse(variant);
  std::vector<publish::HouseWheel> added;
  Strings withdrawn;
  std::map<std::string, const Candidate*> by_file;
  std::map<std::string, std::vector<const Candidate*>> by_cell;
  for (const Candidate* candidate : candidates) {
    const report::WheelRecord& wheel = candidate->product.record;
    if (candidate->listed) {
      added.push_back({by_file.try_emplace(wheel.file, candidate).first->second->product.path, candidate->unit.id()});
      by_cell[candidate->unit.cell().id].push_back(candidate);
    } else if (candidate->failed && fs::exists(folder / wheel.file) &&
               file_sha256_hex(folder / wheel.file) == wheel.sha256) {
      // An earlier wheel that passed may stay, but not the very one that has now failed.
      withdrawn.push_back(candidate->unit.id());
    }
  }
  if (added.empty() && withdrawn.empty()) return;
  publish::update_wheelhouse(folder, added, withdrawn);

  for (report::WheelRecord& wheel : record.wheels) {
    const auto found = by_file.find(wheel.file);
    if (found == by_file.end() || found->second->product.record.sha256 != wheel.sha256) continue;
    wheel.listed.push_back(run.workspace.relative(folder / wheel.file));
  }
  for (const plan::PlannedCell& cell : run.plan.cells) {
    const auto& wheels = by_cell[cell.resolved.cell.id];
    const auto is_there = [&](const std::string& name) {
      return !cell.resolved.at(name).is_built() ||
             std::ranges::any_of(wheels, [&](const Candidate* wheel) { return wheel->unit.name() == name; });
    };
    if (wheels.empty() || !std::ranges::all_of(cell.packages, is_there)) continue;
    record.install.push_back({variant, install_command(folder, wheels)});
    return;
  }
}

}  // namespace

void record_wheels(const RunContext& run, report::RunRecord& record) {
  std::map<std::string, size_t> places;
  for (const Candidate& candidate : candidates_of(run)) {
    const report::WheelRecord& wheel = candidate.product.record;
    const auto [place, is_new] = places.try_emplace(wheel.package + wheel.sha256, record.wheels.size());
    if (is_new) record.wheels.push_back(wheel);
    add_unique(record.wheels[place->second].cells, candidate.unit.cell().id);
  }
}

void fill_wheelhouse(const RunContext& run, report::RunRecord& record) {
  std::vector<Candidate> candidates = candidates_of(run);
  judge_candidates(run, candidates);
  Strings variants;
  for (const Candidate& candidate : candidates) add_unique(variants, candidate.unit.cell().variant);
  for (const std::string& variant : variants) {
    std::vector<const Candidate*> of_variant;
    for (const Candidate& candidate : candidates) {
      if (candidate.unit.cell().variant == variant) of_variant.push_back(&candidate);
    }
    fill_variant(run, variant, of_variant, record);
  }
}

}  // namespace wheelyard::run
