#include "publish/index/plans.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "packaging/distribution_name.hpp"
#include "publish/floors.hpp"
#include "publish/index/retention.hpp"
#include "publish/index/sdist_warnings.hpp"
#include "publish/nightly_order.hpp"
#include "publish/release_warnings.hpp"
#include "publish/variants.hpp"
#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {
namespace {

using packaging::Version;

// A cell that has published the file before is judged by its own inputs of that time, and not by another cell's.
bool has_same_origin(const IndexFile& published, const FileOrigin& origin) {
  const auto own = published.builds.find(origin.cell);
  if (own == published.builds.end()) return is_same_origin(published.origin, origin.accepted);
  return is_same_origin(published.origin + " " + recipe_in(own->second), recipe_in(origin.note));
}

Outcome judge_addition(const IndexFile& file, const FileOrigin& origin, const Files* known, bool blocked,
                       bool keeps_sdist) {
  Outcome outcome{file.name, file.size, file.sha256};
  const IndexFile* old = known == nullptr ? nullptr : find_file(*known, file.name);
  if (old == nullptr && known != nullptr) old = find_equivalent(*known, file);
  if (old == nullptr) {
    if (blocked) {
      mark_taken(outcome, "is there with other content, unlisted: an interrupted publish or another tool left it" +
                              origin.why_it_differs());
    }
  } else if (!old->is_listed()) {
    mark_taken(outcome, "was removed from the index, and a name is never used again");
  } else if (old->sha256 == file.sha256 || has_same_origin(*old, origin) || (keeps_sdist && file.is_sdist())) {
    outcome = {file.name, old->size, old->sha256, Outcome::Status::present};
  } else {
    const std::string note = old->builds.empty() ? "" : value_or(old->builds, origin.cell, old->builds.begin()->second);
    mark_taken(outcome, "is already there with other content" + (old->name == file.name ? "" : ", as " + old->name) +
                            origin.why_it_differs(note));
  }
  return outcome;
}

// Of a file that counts as published, although the index has other bytes.
void warn_of_other_tools(Strings& warnings, const IndexFile& file, const FileOrigin& origin, const Files& known) {
  const IndexFile* old = find_file(known, file.name);
  if (old == nullptr || old->sha256 == file.sha256) return;
  if (file.is_sdist() && !is_same_origin(old->origin, origin.accepted))
    add_unique(
        warnings,
        "the earlier " + file.name +
            " stays, because an sdist cannot have a build tag; if the source has changed, publish a new version");
  const Strings changes = changed_inputs(value_or(old->builds, origin.cell), origin.note);
  if (changes.empty()) return;
  add_unique(warnings, fmt::format("the index keeps its earlier build of {} (since it was published: {}); --respin N "
                                   "publishes this one under a new name",
                                   file.name, join(changes, "; ")));
}

void warn_of_higher_release(Strings& warnings, const IndexFile& file, const Lookup& index) {
  const Files* files = file.wheel.version.dev ? index(file.wheel.project()) : nullptr;
  if (files == nullptr) return;
  const auto is_offered = [](const IndexFile& other) { return other.is_listed() && !other.yanked; };
  warn_if_below_release(warnings, file.wheel.project(), file.wheel.version,
                        filtered(*files, is_offered, [](const IndexFile& other) { return other.wheel.version; }));
}

// The files of its release that were there before come first, so that a warning blames the new one.
std::vector<const IndexFile*> offered_beside(const IndexFile& file, const Lookup& before, const Lookup& after) {
  std::vector<const IndexFile*> offered;
  for (const Files* files : {before(file.wheel.project()), after(file.wheel.project())}) {
    if (files == nullptr) continue;
    const auto release = std::ranges::equal_range(
        *files, file.wheel.version, {}, [](const IndexFile& other) -> const Version& { return other.wheel.version; });
    for (const IndexFile& other : release) {
      if (other.is_listed() && !other.yanked) offered.push_back(&other);
    }
  }
  return offered;
}

void warn_of_yanked_pins(Strings& warnings, const IndexFile& file, const Lookup& index) {
  for (const IndexFile* pinner : with_pinned_files({&file}, index)) {
    const std::vector<const IndexFile*> pinned = pinned_files(*pinner, index);
    for (const IndexFile* yanked : pinned) {
      const auto can_stand_in = [&](const IndexFile* other) {
        return !other->yanked && (yanked->is_sdist() || !other->is_sdist()) &&
               other->wheel.project() == yanked->wheel.project() &&
               other->wheel.version.without_local() == yanked->wheel.version.without_local() &&
               (!other->variant || other->wheel.variant == yanked->wheel.variant) &&
               share_an_interpreter(*other, *yanked);
      };
      if (!yanked->yanked || std::ranges::any_of(pinned, can_stand_in)) continue;
      add_unique(warnings, fmt::format("{} {} pins {} {}{}, which is yanked: pip installs that all the same, and uv "
                                       "passes over {} {}",
                                       file.wheel.project(), file.wheel.version.to_string(), yanked->wheel.project(),
                                       yanked->wheel.version.to_string(),
                                       pinner == &file ? "" : " through " + pinner->wheel.project(),
                                       file.wheel.project(), file.wheel.version.to_string()));
    }
  }
}

// If a floor has no match at all, the wheel is refused.
void warn_of_yanked_floors(Strings& warnings, const IndexFile& file, const Lookup& index) {
  for (const UnmetFloor& floor : unmet_floors(file, index)) {
    const packaging::Requirement& requirement = *floor.requirement;
    if (index(requirement.project()) == nullptr) continue;
    add_unique(warnings, fmt::format("{} requires {}{}, and every match is yanked: installers will find none here",
                                     file.name, requirement.name, requirement.specifiers.to_string()));
  }
}

// A plain wheel that pins nothing but variants is of no more use to pip than they are.
void warn_of_variants(Strings& warnings, const IndexFile& file, const Lookup& index) {
  for (const IndexFile* each : file.variant ? std::vector{&file} : pinned_files(file, index)) {
    if (const auto warning = variant_warning(*index(each->wheel.project()), *each)) add_unique(warnings, *warning);
  }
}

}  // namespace

const IndexFile* find_equivalent(const Files& files, const IndexFile& file) {
  const auto tags = [](const IndexFile& of) {
    const auto list = of.wheel.tags();
    return std::set(list.begin(), list.end());
  };
  const auto version = [](const IndexFile& of) -> const Version& { return of.wheel.version; };
  for (auto at = std::ranges::lower_bound(files, file.wheel.version, {}, version);
       at != files.end() && at->wheel.version == file.wheel.version; ++at) {
    if (at->is_sdist() == file.is_sdist() && at->wheel.build == file.wheel.build &&
        at->wheel.variant == file.wheel.variant && tags(*at) == tags(file))
      return &*at;
  }
  return nullptr;
}

PublishResult plan_addition(const Lookup& index, const Files& files, const std::set<std::string>& blocked,
                            const AddOptions& options) {
  PublishResult plan;
  for (const IndexFile& file : files) {
    const FileOrigin origin = options.origin_of(file.name);
    plan.files.push_back(judge_addition(file, origin, index(file.wheel.project()), blocked.contains(file.name),
                                        options.keeps_published_sdists));
  }
  settle_taken(plan.files, options.on_existing,
               {"publish under a new version or build tag (run --respin N), or pass over such files with ",
                audit::Setting::on_existing, " skip"});

  Projects changed;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!plan.files[i].uploads()) continue;
    const auto [project, is_new] = changed.try_emplace(files[i].wheel.project());
    if (const Files* known = is_new ? index(project->first) : nullptr) project->second = *known;
    if (const IndexFile* equivalent = find_equivalent(project->second, files[i])) {
      throw Error(fmt::format("{} and {} are the same {} to an installer", equivalent->name, files[i].name,
                              files[i].is_sdist() ? "sdist" : "wheel"),
                  "publish only one of them");
    }
    if (const auto conflict = variant_conflict(project->second, files[i]))
      throw Error(*conflict, "the variants of a version share one file; use another label, or a new version");
    IndexFile listed = files[i];
    listed.listings = {0};
    insert_file(project->second, std::move(listed));
  }
  const Lookup after = [&](const std::string& name) {
    return changed.contains(name) ? &changed.at(name) : index(name);
  };
  Strings faults;
  for (size_t i = 0; i < files.size(); ++i) {
    if (plan.files[i].status != Outcome::Status::skipped) warn_of_higher_release(plan.warnings, files[i], after);
    if (plan.files[i].status == Outcome::Status::present) {
      warn_of_other_tools(plan.warnings, files[i], options.origin_of(files[i].name), *index(files[i].wheel.project()));
    }
    if (!plan.files[i].uploads()) continue;
    warn_of_other_metadata(plan.warnings, files[i], offered_beside(files[i], index, after));
    warn_of_yanked_pins(plan.warnings, files[i], after);
    warn_of_yanked_floors(plan.warnings, files[i], after);
    warn_of_variants(plan.warnings, files[i], after);
    if (const auto fault = unresolved_pin(files[i], after, Followed::pins_and_floors)) add_unique(faults, *fault);
    warn_of_pinned_sdists(plan.warnings, files[i], after);
    for (const auto& requirement : *files[i].requirements) {
      // PyPI takes no local versions, so this pin cannot resolve there either.
      const std::string pin = requirement.name + requirement.specifiers.to_string();
      if (contains(pin, '+') && requirement.specifiers.is_exact() && after(requirement.project()) == nullptr) {
        add_unique(
            plan.warnings,
            fmt::format("{} is pinned, but is no project of this index: users will need another index for it", pin));
      }
    }
  }
  refuse_if_any("these wheels would not install from the index", faults,
                "publish the pinned wheels first, or in the same command");
  return plan;
}

RollbackPlan plan_rollback(const Projects& projects, uint64_t serial,
                           const std::function<bool(const IndexFile&)>& is_intact) {
  Projects at_serial = projects;
  for (IndexFile& file : all_files(at_serial)) file.listings.assign(file.was_listed_at(serial) ? 1 : 0, 0);
  const Projects undamaged = at_serial;
  std::vector<const IndexFile*> essential;
  for (auto& [project, files] : at_serial) {
    append(essential, newest_per_tag(files));
    for (size_t i = 0; i < files.size(); ++i) {
      if (files[i].deleted || !is_intact(projects.at(project)[i])) files[i].listings.clear();
    }
  }
  const auto broken = drop_faulty(
      at_serial, [&](const IndexFile& file) { return new_fault(file, lookup_in(undamaged), lookup_in(at_serial)); });
  Strings faults;
  for (const IndexFile* file : essential) {
    if (file->is_listed()) continue;
    const char* loss = file->deleted ? " has been deleted" : " or its .metadata is missing or damaged";
    faults.push_back(broken.contains(file->name) ? broken.at(file->name) : file->name + loss);
  }
  refuse_if_any(fmt::format("cannot roll back to change {}", serial), faults,
                "choose a later change; `index list --history` shows them");

  RollbackPlan plan;
  for (const auto& [project, files] : projects) {
    for (size_t i = 0; i < files.size(); ++i) {
      const bool wanted = at_serial.at(project)[i].is_listed();
      if (wanted != files[i].is_listed()) (wanted ? plan.relist : plan.unlist).push_back(files[i].name);
    }
  }
  return plan;
}

std::vector<const IndexFile*> select_files(const Projects& projects, const Strings& selectors) {
  std::vector<const IndexFile*> selected;
  std::set<const IndexFile*> seen;
  for (const std::string& selector : selectors) {
    std::optional<packaging::Requirement> requirement;
    try {
      if (!is_index_file_name(selector)) requirement = packaging::Requirement::parse(selector);
      if (requirement && (requirement->marker || !requirement->url.empty() || !requirement->extras.empty())) {
        throw Error("the selector '" + selector + "' has more than a name and versions");
      }
    } catch (const Error& error) {
      throw UsageError(error.what(),
                       "give a requirement such as 'torch==2.9.0', or a pattern such as 'torch-2.9*.whl'");
    }
    bool found = false;
    for (const auto& [project, files] : projects) {
      if (requirement && requirement->project() != project) continue;
      for (const IndexFile& file : files) {
        if (!file.is_listed() ||
            !(requirement ? requirement->specifiers.contains(file.wheel.version) : glob_match(selector, file.name)))
          continue;
        found = true;
        if (seen.insert(&file).second) selected.push_back(&file);
      }
    }
    if (!found) throw Error("no listed wheel matches '" + selector + "'", "`wheelyard index list` shows what there is");
  }
  return selected;
}

std::string summarize_files(const Strings& file_names) {
  constexpr size_t max_named = 4;
  Strings releases;
  for (const std::string& name : file_names) {
    const auto wheel = packaging::parse_distribution_name(name);
    add_unique(releases, wheel.project() + " " + wheel.version.to_string());
    if (releases.size() > max_named) {
      releases.back() = "...";
      break;
    }
  }
  return std::string(trim(fmt::format("{} ({})", join(releases, ", "), count_of(file_names.size(), "file"))));
}

}  // namespace wheelyard::publish
