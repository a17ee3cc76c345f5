#include "publish/resolution.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "publish/commit_builds.hpp"
#include "publish/dependency_levels.hpp"

namespace wheelyard::publish {
namespace {

// Of two builds from different commits, the one that was published later counts as the newer. Installers go by the
// label, but try the other if they must, so this changes only which of several working sets is found.
std::vector<const IndexFile*> listed_newest_first(const Files& files) {
  const std::vector<size_t> newer = newer_commit_builds(files);
  std::vector<const IndexFile*> listed = filtered(files, &IndexFile::is_listed, [](const IndexFile& f) { return &f; });
  std::ranges::reverse(listed);
  if (std::ranges::all_of(newer, [](size_t count) { return count == 0; })) return listed;
  std::ranges::stable_sort(listed, [&](const IndexFile* a, const IndexFile* b) {
    const auto order = a->wheel.version.without_local() <=> b->wheel.version.without_local();
    return std::is_eq(order) ? newer[a - files.data()] < newer[b - files.data()] : std::is_gt(order);
  });
  return listed;
}

bool is_met_by(const Catalog::Need& need, const Catalog::Release* release) {
  return std::ranges::binary_search(need.matches, release);
}

bool is_prerelease_wheel(const Catalog::Wheel* wheel) {
  return wheel->release->version->is_prerelease();
}

bool allows_prereleases(Habits habits, const std::vector<const Catalog::Need*>& needs, bool has_final_match) {
  bool is_bare = true;
  Strings operators;
  for (const Catalog::Need* need : needs) {
    is_bare = is_bare && need->requirement->specifiers.empty();
    append(operators, need->prerelease_operators);
  }
  switch (habits.prereleases) {
    case Habits::Prereleases::always:
      return true;
    case Habits::Prereleases::if_named_or_only_match:
      return !operators.empty() || !has_final_match;
    case Habits::Prereleases::if_named:
      return (is_bare && !has_final_match) ||
             std::ranges::any_of(operators, [](const std::string& op) { return op.ends_with('='); });
    case Habits::Prereleases::if_project_has_no_other:
      break;
  }
  return !needs.front()->project->has_final_release;
}

}  // namespace

Catalog::Catalog(const Projects& index) {
  std::map<std::string, size_t> kind_numbers;
  DependencyGraph graph;
  for (const auto& [name, files] : index) {
    if (files.empty()) continue;
    Project& project = projects[name];
    for (const IndexFile* file : listed_newest_first(files)) {
      const packaging::Version& version = file->wheel.version;
      if (project.releases.empty() || *project.releases.back().version != version)
        project.releases.push_back({&project, &version, {}});
      project.has_final_release |= !version.is_prerelease();
      const std::string variant = file->variant ? packaging::describe_properties(file->variant_properties()) : "";
      const std::string tags = file->is_sdist() ? "sdist" : file->wheel.tag_set();
      const auto [kind, is_new_kind] =
          kind_numbers.try_emplace(tags + " " + file->requires_python + " " + variant, kinds.size());
      if (is_new_kind) kinds.push_back(file);
      const auto [needs, is_new_list] = needs_.try_emplace(file->requirements.get());
      if (is_new_list) add_to_graph(graph, *file);
      project.releases.back().wheels.push_back({file, kind->second, &needs->second, nullptr});
    }
    for (Release& release : project.releases) {
      for (Wheel& wheel : release.wheels) {
        wheel.release = &release;
        wheels[wheel.file] = &wheel;
      }
    }
  }
  for (auto& [requirements, needs] : needs_) {
    for (const packaging::Requirement& requirement : *requirements) {
      const bool is_here = requirement.url.empty() && projects.contains(requirement.project());
      needs.push_back(is_here ? need_for(requirement) : Need{&requirement, &elsewhere, {}, {}});
      has_needs_elsewhere |= !is_here;
    }
  }
  const std::vector<Strings> levels = dependency_levels(graph);
  for (size_t level = 0; level < levels.size(); ++level) {
    for (const std::string& name : levels[level]) projects.at(name).level = level;
  }
}

Catalog::Need Catalog::need_for(const packaging::Requirement& requirement) const {
  Need need{&requirement, &projects.at(requirement.project()), {}, {}};
  for (const Release& release : need.project->releases) {
    if (requirement.specifiers.contains(*release.version)) need.matches.push_back(&release);
  }
  for (const packaging::Specifier& clause : requirement.specifiers.clauses) {
    const auto named = packaging::Version::try_parse(clause.operand);
    if (clause.op != "!=" && named && named->is_prerelease()) need.prerelease_operators.push_back(clause.op);
  }
  return need;
}

// Backtracking. A project is decided after those that require it, so that all their demands are known by then. After a
// dead end, it goes straight back to a project that had a part in it.
class Resolver::Search {
 public:
  Search(const Resolver& resolver, const FileSet& hidden) : resolver_(resolver), hidden_(hidden) {}

  Resolution from(const Catalog::Need& request) { return run({.demands = {{nullptr, nullptr, &request}}}); }

  Resolution from(const Catalog::Wheel& wheel, const Strings& extras) {
    State state;
    state.chosen[wheel.release->project] = &wheel;
    add_demands(state, wheel, extras, nullptr);
    return run(std::move(state));
  }

 private:
  using Project = Catalog::Project;
  using Culprits = std::set<const Project*>;

  struct Demand {
    const Project* by;
    const Project* extra_asked_by;
    const Catalog::Need* need;
  };
  struct State {
    std::map<const Project*, const Catalog::Wheel*> chosen;
    std::vector<Demand> demands;
    size_t checked = 0;  // demands
  };

  Resolution run(State state) {
    if (!solve(std::move(state))) return {Resolution::Result::found, std::move(solution_)};
    return {steps_ > max_steps ? Resolution::Result::too_hard : Resolution::Result::impossible, {}};
  }

  void add_demands(State& state, const Catalog::Wheel& wheel, const Strings& extras, const Project* asked_by) const {
    for (const Catalog::Need& need : *wheel.needs) {
      if (resolver_.applies(need, extras) && find_by(state.demands, &Demand::need, &need) == nullptr)
        state.demands.push_back({wheel.release->project, asked_by, &need});
    }
  }

  // Nothing if there is a solution.
  std::optional<Culprits> solve(State state) {
    for (; state.checked < state.demands.size(); ++state.checked) {
      const Demand demand = state.demands[state.checked];
      const Catalog::Wheel* chosen = value_or(state.chosen, demand.need->project);
      if (chosen == nullptr) continue;
      if (!is_met_by(*demand.need, chosen->release))
        return Culprits{demand.by, demand.extra_asked_by, demand.need->project};
      add_demands(state, *chosen, demand.need->requirement->extras, demand.by);
    }
    const Project* next = nullptr;
    for (const Demand& demand : state.demands) {
      const Project* project = demand.need->project;
      if (!state.chosen.contains(project) && (next == nullptr || project->level > next->level)) next = project;
    }
    if (next != nullptr) return decide(state, next);
    solution_ = mapped(state.chosen, [](const auto& choice) { return choice.second; });
    return std::nullopt;
  }

  std::optional<Culprits> decide(const State& state, const Project* project) {
    Culprits culprits;
    std::vector<const Catalog::Need*> needs;
    std::vector<const Catalog::Release*> allowed;
    Strings extras;
    for (const Demand& demand : state.demands) {
      if (demand.need->project != project) continue;
      // A demand that only repeats the earlier ones has no part in a failure.
      if (needs.empty()) allowed = demand.need->matches;
      const size_t ruled_out =
          std::erase_if(allowed, [&](const Catalog::Release* release) { return !is_met_by(*demand.need, release); });
      if (needs.empty() || ruled_out != 0 || !demand.need->requirement->extras.empty())
        culprits.insert({demand.by, demand.extra_asked_by});
      needs.push_back(demand.need);
      append(extras, demand.need->requirement->extras);
    }
    for (const Catalog::Wheel* candidate : resolver_.candidates(needs, hidden_)) {
      if (++steps_ > max_steps) return Culprits();
      State extended = state;
      extended.chosen[project] = candidate;
      add_demands(extended, *candidate, extras, nullptr);
      std::optional<Culprits> failure = solve(std::move(extended));
      if (!failure || failure->erase(project) == 0) return failure;
      culprits.merge(*failure);
    }
    return culprits;
  }

  static constexpr size_t max_steps = 20000;
  const Resolver& resolver_;
  const FileSet& hidden_;
  size_t steps_ = 0;
  std::vector<const Catalog::Wheel*> solution_;
};

Resolver::Resolver(const Catalog& catalog, const Machine& machine, Habits habits)
    : catalog_(&catalog), machine_(&machine), habits_(habits) {
  for (const IndexFile* kind : catalog.kinds) {
    const bool fits = habits.variants == nullptr ? !kind->variant : habits.variants->fits(*kind);
    const bool is_wanted = habits.formats != (kind->is_sdist() ? Habits::Formats::wheels : Habits::Formats::sdists);
    // Any wheel of a version is preferred to its sdist.
    const int rank = !fits || !is_wanted ? 0 : kind->is_sdist() ? 1 : tag_rank(machine.interpreter, kind->wheel);
    const bool is_admitted =
        rank != 0 && machine.admits(packaging::SpecifierSet::parse(kind->requires_python), habits.is_pip);
    ranks_.push_back(is_admitted ? rank : 0);
    variant_ranks_.push_back(habits.variants == nullptr ? VariantUser::Rank() : habits.variants->rank_of(*kind));
  }
}

bool Resolver::applies(const Catalog::Need& need, const Strings& extras) const {
  if (habits_.has_other_index && need.project == &catalog_->elsewhere) return false;
  if (need.requirement->may_apply(machine_->markers)) return true;
  return std::ranges::any_of(extras, [&](const std::string& extra) {
    packaging::MarkerEnvironment environment = machine_->markers;
    environment["extra"] = extra;
    return need.requirement->may_apply(environment);
  });
}

// Installers look at one wheel of a version, and do not try another if its requirements cannot be met.
const Catalog::Wheel* Resolver::best_of(const Catalog::Release& release, const FileSet& hidden) const {
  const auto is_better = [&](const Catalog::Wheel& a, const Catalog::Wheel& b) {
    if (a.file->yanked.has_value() != b.file->yanked.has_value()) return !a.file->yanked;
    if (variant_ranks_[a.kind] != variant_ranks_[b.kind]) return variant_ranks_[a.kind] > variant_ranks_[b.kind];
    if (a.file->wheel.variant != b.file->wheel.variant) return a.file->wheel.variant < b.file->wheel.variant;
    const auto order = ranks_[a.kind] <=> ranks_[b.kind];
    return std::is_gt(std::is_eq(order) ? packaging::compare_build_tags(a.file->wheel.build, b.file->wheel.build)
                                        : order);
  };
  const Catalog::Wheel* best = nullptr;
  for (const Catalog::Wheel& wheel : release.wheels) {
    if (takes(wheel) && !hidden.contains(wheel.file) && (best == nullptr || is_better(wheel, *best))) best = &wheel;
  }
  return best;
}

std::vector<const Catalog::Wheel*> Resolver::candidates(const std::vector<const Catalog::Need*>& needs,
                                                        const FileSet& hidden) const {
  std::vector<const Catalog::Wheel*> wheels;
  for (const Catalog::Release* release : needs.front()->matches) {
    if (!std::ranges::all_of(needs, [&](const Catalog::Need* need) { return is_met_by(*need, release); })) continue;
    if (const Catalog::Wheel* best = best_of(*release, hidden)) wheels.push_back(best);
  }
  if (!allows_prereleases(habits_, needs, !std::ranges::all_of(wheels, is_prerelease_wheel)))
    std::erase_if(wheels, is_prerelease_wheel);
  const auto is_yanked = [](const Catalog::Wheel* wheel) { return wheel->file->yanked.has_value(); };
  const auto pins = [](const Catalog::Need* need) { return need->requirement->specifiers.is_exact(); };
  if (!habits_.is_pip || !std::ranges::all_of(wheels, is_yanked) || std::ranges::none_of(needs, pins))
    std::erase_if(wheels, is_yanked);
  return wheels;
}

Resolution Resolver::resolve(const Catalog::Need& request, const FileSet& hidden) const {
  return Search(*this, hidden).from(request);
}

Resolution Resolver::resolve(const Catalog::Wheel& wheel, const Strings& extras) const {
  const FileSet none;
  return Search(*this, none).from(wheel, extras);
}

}  // namespace wheelyard::publish
