#include "publish/installers.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/os/interrupt.hpp"
#include "publish/resolution.hpp"

namespace wheelyard::publish {
namespace {

constexpr std::array<Habits, 5> known_habits = {{{true, Habits::Prereleases::always},
                                                 {true, Habits::Prereleases::if_named_or_only_match},
                                                 {true, Habits::Prereleases::if_named},
                                                 {false, Habits::Prereleases::always},
                                                 {false, Habits::Prereleases::if_project_has_no_other}}};

// No extra, each one alone, and all of them.
std::vector<Strings> choices_of_extras(const Strings& extras) {
  std::vector<Strings> choices(1);
  for (const std::string& extra : extras) choices.push_back({extra});
  if (extras.size() > 1) choices.push_back(extras);
  return choices;
}

// Only those that bring in a project of the index.
Strings extras_of_wheel(const Catalog::Wheel& wheel) {
  const auto counts = [](const Catalog::Need& need) { return need.requirement->marker && !need.matches.empty(); };
  return extras_in(filtered(*wheel.needs, counts, [](const Catalog::Need& need) { return *need.requirement; }));
}

// All of the version's wheels for this machine, so that it does not matter which of them an installer prefers.
void add_release(FileSet& files, const Resolver& resolver, const Catalog::Release& release) {
  for (const Catalog::Wheel& wheel : release.wheels) {
    if (resolver.takes(wheel)) files.insert(wheel.file);
  }
}

// For a search that was given up: whatever it could have chosen.
void add_all_in_reach(Installers::Needed& needed, const Resolver& resolver,
                      std::vector<const Catalog::Release*> pending) {
  needed.is_guess = true;
  std::set<const Catalog::Release*> seen;
  while (!pending.empty()) {
    const Catalog::Release* release = pending.back();
    pending.pop_back();
    if (!seen.insert(release).second) continue;
    add_release(needed.files, resolver, *release);
    for (const Catalog::Wheel& wheel : release->wheels) {
      if (!resolver.takes(wheel)) continue;
      for (const Catalog::Need& need : *wheel.needs) append(pending, need.matches);
    }
  }
}

void add_best_match(FileSet& files, const Resolver& resolver, const Catalog::Need& need) {
  if (const auto candidates = resolver.candidates({&need}); !candidates.empty())
    return add_release(files, resolver, *candidates.front()->release);
  // A yanked one can be put back to use.
  for (const Catalog::Release* release : need.matches) {
    if (std::ranges::any_of(release->wheels, [&](const Catalog::Wheel& wheel) { return resolver.takes(wheel); }))
      return add_release(files, resolver, *release);
  }
}

// The build requirements of an sdist on projects of the index.
std::vector<Catalog::Need> needs_to_build(const Catalog& catalog, const IndexFile& file) {
  if (!file.build_requirements) return {};
  return filtered(
      *file.build_requirements,
      [&](const packaging::Requirement& each) { return each.url.empty() && catalog.projects.contains(each.project()); },
      [&](const packaging::Requirement& each) { return catalog.need_for(each); });
}

}  // namespace

struct Installers::Model {
  explicit Model(const Projects& projects)
      : catalog(projects), machines(distinct_machines(projects)), variant_users(distinct_variant_users(projects)) {
    const bool has_prereleases = std::ranges::any_of(
        catalog.wheels, [](const auto& wheel) { return wheel.first->wheel.version.is_prerelease(); });
    std::vector<Habits> all_habits(known_habits.begin(), known_habits.end());
    for (const VariantUser& user : variant_users)
      all_habits.push_back({false, Habits::Prereleases::always, true, &user});
    if (std::ranges::any_of(catalog.kinds, &IndexFile::is_sdist)) {
      for (Habits habits : std::vector(all_habits)) {
        for (const Habits::Formats formats : {Habits::Formats::wheels, Habits::Formats::sdists}) {
          habits.formats = formats;
          all_habits.push_back(habits);
        }
      }
    }
    for (const Machine& machine : machines) {
      for (Habits habits : all_habits) {
        if (!has_prereleases && habits.prereleases != Habits::Prereleases::always) continue;
        resolvers.emplace_back(catalog, machine, habits);
        habits.has_other_index = false;
        if (catalog.has_needs_elsewhere) resolvers.emplace_back(catalog, machine, habits);
      }
    }
  }

  Catalog catalog;
  std::vector<Machine> machines;
  std::vector<VariantUser> variant_users;
  std::vector<Resolver> resolvers;
};

Installers::Installers(const Projects& projects) : model_(std::make_unique<Model>(projects)) {}
Installers::~Installers() = default;

Installers::Needed Installers::needed_for(const std::string& project) const {
  const auto known = model_->catalog.projects.find(project);
  if (known == model_->catalog.projects.end()) return {};
  Strings extras;
  std::set<const std::vector<Catalog::Need>*> seen;
  for (const Catalog::Release& release : known->second.releases) {
    for (const Catalog::Wheel& wheel : release.wheels) {
      if (!seen.insert(wheel.needs).second) continue;
      for (const std::string& extra : extras_of_wheel(wheel)) add_unique(extras, extra);
    }
  }
  Needed needed;
  for (const Strings& choice : choices_of_extras(extras)) {
    const packaging::Requirement requirement{.name = project, .extras = choice};
    const Catalog::Need request = model_->catalog.need_for(requirement);
    for (const Resolver& resolver : model_->resolvers) {
      check_interrupt();
      const Resolution resolution = resolver.resolve(request);
      for (const Catalog::Wheel* wheel : resolution.wheels) add_release(needed.files, resolver, *wheel->release);
      if (resolution.result == Resolution::Result::too_hard) add_all_in_reach(needed, resolver, request.matches);
    }
  }
  return needed;
}

Installers::Needed Installers::needed_for(const IndexFile& file) const {
  const Catalog::Wheel& root = *model_->catalog.wheels.at(&file);
  Needed needed;
  for (const Catalog::Need& need : needs_to_build(model_->catalog, file)) {
    for (const Resolver& resolver : model_->resolvers) {
      if (!resolver.takes(root) || !resolver.applies(need, {})) continue;
      add_best_match(needed.files, resolver, need);
      for (const Catalog::Wheel* wheel : resolver.resolve(need).wheels)
        add_release(needed.files, resolver, *wheel->release);
    }
  }
  if (std::ranges::all_of(*root.needs, [](const Catalog::Need& need) { return need.matches.empty(); })) return needed;
  for (const Strings& extras : choices_of_extras(extras_of_wheel(root))) {
    for (const Resolver& resolver : model_->resolvers) {
      if (!resolver.takes(root)) continue;
      check_interrupt();
      const Resolution resolution = resolver.resolve(root, extras);
      for (const Catalog::Wheel* wheel : resolution.wheels) add_release(needed.files, resolver, *wheel->release);
      if (resolution.result == Resolution::Result::too_hard) add_all_in_reach(needed, resolver, {root.release});
      if (resolution.result != Resolution::Result::impossible || !resolver.has_other_index()) continue;
      for (const Catalog::Need& need : *root.needs) {
        if (resolver.applies(need, extras)) add_best_match(needed.files, resolver, need);
      }
    }
  }
  return needed;
}

bool Installers::can_install_somewhere(const IndexFile& file) const {
  const Catalog::Wheel& root = *model_->catalog.wheels.at(&file);
  const std::vector<Catalog::Need> to_build = needs_to_build(model_->catalog, file);
  return std::ranges::any_of(model_->resolvers, [&](const Resolver& resolver) {
    const auto is_met = [&](const Catalog::Need& need) {
      return !resolver.applies(need, {}) || resolver.resolve(need).result != Resolution::Result::impossible;
    };
    return resolver.has_other_index() && resolver.takes(root) && std::ranges::all_of(to_build, is_met) &&
           resolver.resolve(root, {}).result != Resolution::Result::impossible;
  });
}

std::set<std::pair<std::string, size_t>> Installers::installable_without(const FileSet& hidden) const {
  std::set<std::pair<std::string, size_t>> installable;
  for (const auto& [name, project] : model_->catalog.projects) {
    const packaging::Requirement requirement{.name = name};
    const Catalog::Need request = model_->catalog.need_for(requirement);
    for (size_t i = 0; i < model_->resolvers.size(); ++i) {
      check_interrupt();
      const Resolver& resolver = model_->resolvers[i];
      if (resolver.has_other_index() && resolver.resolve(request, hidden).result != Resolution::Result::impossible)
        installable.emplace(name, i);
    }
  }
  return installable;
}

}  // namespace wheelyard::publish
