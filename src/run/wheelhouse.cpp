#include "run/wheelhouse.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "packaging/name.hpp"
#include "packaging/requirement.hpp"
#include "publish/wheelhouse.hpp"
#include "run/install_words.hpp"

namespace wheelyard::run {
namespace {

struct Candidate {
  stack::PackageInCell package;
  plan::FinishedWheel wheel;
  bool failed = false;
  bool listed = false;
  std::optional<plan::FinishedSdist> sdist;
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
    candidate.sdist = handover.sdist(candidate.package, wheels.at(candidate.package.cell().id));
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
    const auto markers = packaging::marker_environment(lock::interpreter_of(candidate->package).best_tag());
    for (const std::string& line : candidate->wheel.record.requirements) {
      const auto requirement = packaging::Requirement::parse(line);
      if (requirement.may_apply(markers)) required.insert(requirement.project());
    }
  }
  const bool is_complete = std::ranges::includes(projects, required);
  Strings words = install_words_for(mapped(wheels, [](const Candidate* each) { return each->wheel.record.file; }));
  append(words, {is_complete ? "--index-url" : "--extra-index-url", file_url(folder) + "/"});
  for (const Candidate* candidate : wheels) {
    const report::WheelRecord& record = candidate->wheel.record;
    const bool is_top = !required.contains(packaging::normalize_name(record.distribution));
    if (is_top || candidate == wheels.back()) words.push_back(record.distribution + "==" + record.version);
  }
  return command_for_user(words);
}

// See publish::OwnersNeeded.
std::optional<Strings> owners_needed_by(const stack::Stack& stack, const publish::Claim& claim) {
  if (!claim.stack_file.empty() && claim.stack_file != stack.file.filename().string()) return Strings();
  const size_t slash = claim.owner.find('/');
  const std::string cell_id = claim.owner.substr(0, slash);
  const std::string package = claim.owner.substr(slash + 1);
  if (!contains(stack.packages, package)) return std::nullopt;
  // --set changes the stack for one run, and so does another Python or host where the matrix does not list them.
  const bool is_as_written = stack.choices.sets.empty();
  const stack::Cell* cell = find_by(stack.cells, &stack::Cell::id, cell_id);
  if (cell == nullptr) {
    const auto has_its_axes = [&](const stack::Cell& other) {
      return stack.choices.python.empty() ? cell_id.find("-" + other.platform) != std::string::npos
                                          : cell_id.starts_with(other.plain_id);
    };
    if (is_as_written && std::ranges::any_of(stack.cells, has_its_axes)) return std::nullopt;
    return Strings();
  }
  const stack::ResolvedCell resolved = stack.resolve(*cell);
  const stack::Settings* settings = resolved.find(package);
  if (settings == nullptr || settings->source_only) return is_as_written ? std::nullopt : std::optional(Strings());
  return mapped(resolved.all_needs(package), [&](const std::string& need) { return cell_id + "/" + need; });
}

// `by_file` has the candidate whose bytes stand for all of that file name.
publish::Claim claim_of(const stack::Stack& stack, const Candidate& candidate, const plan::CellWheels& wheels,
                        const std::map<std::string, const Candidate*>& by_file) {
  const auto identity_of = [&](const plan::FinishedWheel& wheel) {
    const Candidate* listed = value_or(by_file, wheel.record.file);
    return listed != nullptr ? listed->wheel.identity : wheel.identity;
  };
  const stack::PackageInCell& package = candidate.package;
  publish::Claim claim{.file = candidate.wheel.record.file,
                       .owner = package.id(),
                       .stack_file = stack.file.filename().string(),
                       .identity = identity_of(candidate.wheel),
                       .python = package.cell().python,
                       .platform = package.cell().platform};
  const Strings run_needs = package.resolved->run_closure(package.name());
  for (const auto& [name, wheel] : wheels) {
    const bool at_run_time = contains(run_needs, name);
    if (at_run_time || candidate.wheel.needs.contains(name))
      claim.needs.push_back({packaging::normalize_name(wheel.record.distribution), identity_of(wheel), at_run_time});
  }
  return claim;
}

// It stands and falls with its cell's wheel, whose owner it shares.
publish::Claim claim_of_sdist(const stack::Stack& stack, const Candidate& candidate) {
  return {.file = candidate.sdist->record.file,
          .owner = candidate.package.id(),
          .stack_file = stack.file.filename().string(),
          .identity = candidate.sdist->record.sha256,
          .python = candidate.package.cell().python,
          .platform = candidate.package.cell().platform};
}

bool is_intact(const plan::FinishedSdist& sdist) {
  return fs::is_regular_file(sdist.path) && file_sha256_hex(sdist.path) == sdist.record.sha256;
}

void fill_variant(lock::InputResolver& resolver, const stack::Workspace& workspace, const plan::Plan& plan,
                  const plan::WheelsByCell& finished, const std::string& variant,
                  const std::vector<Candidate>& candidates, report::RunRecord& record) {
  const stack::Stack& stack = resolver.stack();
  const fs::path folder = workspace.wheelhouse(variant);
  Strings failed;
  std::map<std::string, const Candidate*> by_file;
  std::map<std::string, std::vector<const Candidate*>> by_cell;
  for (const Candidate& candidate : candidates) {
    if (candidate.package.cell().variant != variant) continue;
    const report::WheelRecord& wheel = candidate.wheel.record;
    if (candidate.listed) {
      by_file.try_emplace(wheel.file, &candidate);
      by_cell[candidate.package.cell().id].push_back(&candidate);
    } else if (candidate.failed && fs::exists(folder / wheel.file) &&
               file_sha256_hex(folder / wheel.file) == wheel.sha256) {
      // A wheel from an earlier run may stay, unless it has the same bytes as the one that has now failed.
      failed.push_back(wheel.file);
      if (candidate.sdist) failed.push_back(candidate.sdist->record.file);
    }
  }
  std::vector<publish::WheelhouseEntry> passed;
  for (const auto& [cell, listed] : by_cell) {
    for (const Candidate* candidate : listed) {
      passed.push_back({by_file.at(candidate->wheel.record.file)->wheel.path,
                        claim_of(stack, *candidate, finished.at(cell), by_file),
                        !candidate->package.settings->is_built()});
    }
  }
  for (const Candidate& candidate : candidates) {
    if (!candidate.sdist || candidate.package.cell().variant != variant) continue;
    report::WheelRecord& sdist = record.sdists.emplace_back(candidate.sdist->record);
    if (!candidate.listed || !is_intact(*candidate.sdist)) continue;
    passed.push_back({candidate.sdist->path, claim_of_sdist(stack, candidate)});
    sdist.listed = {workspace.relative(folder / sdist.file)};
  }
  const auto owners_needed = [&](const publish::Claim& claim) { return owners_needed_by(stack, claim); };
  for (const auto& [file, reason] :
       publish::update_wheelhouse(folder, passed, failed, owners_needed, resolver.sources().fetch_options().cache))
    console::message("withdrew " + workspace.relative(folder / file) + ": " + reason);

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
  // The other folders may hold wheels of packages and variants that have left the stack.
  add_unique(variants, "");
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(workspace.wheelhouse(), missing)) {
    if (entry.is_directory(missing)) add_unique(variants, entry.path().filename().string());
  }
  for (const std::string& variant : variants)
    fill_variant(resolver, workspace, plan, wheels, variant, candidates, record);
}

}  // namespace wheelyard::run
