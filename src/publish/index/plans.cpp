#include "publish/index/plans.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {
namespace {

using packaging::Version;

Outcome judge_addition(const IndexFile& file, const FileOrigin& origin, const Files* known, bool blocked) {
  Outcome outcome{file.name, file.size, file.sha256};
  const IndexFile* old = known == nullptr ? nullptr : find_file(*known, file.name);
  if (old == nullptr && known != nullptr) old = find_equivalent(*known, file);
  if (old == nullptr) {
    if (blocked)
      mark_taken(outcome, "is there with other content, unlisted: an interrupted publish or another tool left it");
  } else if (!old->is_listed()) {
    mark_taken(outcome, "was removed from the index, and a name is never used again");
  } else if (old->sha256 == file.sha256 || is_same_origin(old->origin, origin.accepted)) {
    outcome = {file.name, old->size, old->sha256, Outcome::Status::present};
  } else {
    mark_taken(outcome, "is already there with other content" + (old->name == file.name ? "" : ", as " + old->name) +
                            origin.change);
  }
  return outcome;
}

// The listed files that are the newest version for one of their tags on at least one Python, ignoring local labels.
// Pythons count separately because a pure or stable-ABI wheel can drop one through Requires-Python. A yanked file does
// not displace an older one.
std::vector<const IndexFile*> newest_per_tag(const Files& files) {
  std::vector<const IndexFile*> newest;
  std::map<std::pair<packaging::Tag, std::string>, Strings> admitted;
  std::map<packaging::Tag, std::map<std::string, Version>> versions;
  for (size_t i = files.size(); i-- > 0;) {
    const IndexFile& file = files[i];
    if (!file.is_listed()) continue;
    const Version version = file.wheel.version.without_local();
    bool is_newest = false;
    for (const packaging::Tag& tag : file.wheel.tags()) {
      const auto [abis, is_new] = admitted.try_emplace({tag, file.requires_python});
      if (is_new) abis->second = mapped(admitted_pythons(tag, file.requires_python), &packaging::Interpreter::abi);
      std::map<std::string, Version>& by_abi = versions[tag];
      for (const std::string& abi : abis->second) {
        if (!file.yanked) by_abi.try_emplace(abi, version);
        is_newest |= !by_abi.contains(abi) || by_abi.at(abi) == version;
      }
    }
    if (is_newest) newest.push_back(&file);
  }
  return newest;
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
    if (at->wheel.build == file.wheel.build && tags(*at) == tags(file)) return &*at;
  }
  return nullptr;
}

PublishResult plan_addition(const Lookup& index, const Files& files, const std::set<std::string>& blocked,
                            const AddOptions& options) {
  PublishResult plan;
  for (const IndexFile& file : files) {
    const FileOrigin origin = options.origin_of(file.name);
    plan.files.push_back(judge_addition(file, origin, index(file.wheel.project()), blocked.contains(file.name)));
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
      throw Error(fmt::format("{} and {} are the same wheel to an installer", equivalent->name, files[i].name),
                  "publish only one of them");
    }
    IndexFile listed = files[i];
    listed.listings = {0};
    insert_file(project->second, std::move(listed));
  }
  const Lookup after = [&](const std::string& name) {
    return changed.contains(name) ? &changed.at(name) : index(name);
  };
  Strings faults;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!plan.files[i].uploads()) continue;
    if (const auto fault = unresolved_pin(files[i], after)) add_unique(faults, *fault);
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

Strings plan_prune(const Projects& projects, uint64_t keep) {
  std::vector<const IndexFile*> wanted;
  for (const auto& [project, files] : projects) {
    std::set<Version> versions;
    for (size_t i = files.size(); i-- > 0;) {
      if (!files[i].is_listed()) continue;
      const Version version = files[i].wheel.version.without_local();
      if (versions.size() == keep && !versions.contains(version)) break;
      if (!files[i].yanked) versions.insert(version);
      wanted.push_back(&files[i]);
    }
    append(wanted, newest_per_tag(files));
  }
  const std::set<const IndexFile*> kept = with_pinned_files(std::move(wanted), lookup_in(projects));
  const auto is_unwanted = [&](const IndexFile& file) { return file.is_listed() && !kept.contains(&file); };
  return filtered(all_files(projects), is_unwanted, &IndexFile::name);
}

RollbackPlan plan_rollback(const Projects& projects, uint64_t serial,
                           const std::function<bool(const IndexFile&)>& is_intact) {
  Projects at_serial = projects;
  for (IndexFile& file : all_files(at_serial)) file.listings.assign(file.was_listed_at(serial) ? 1 : 0, 0);
  const std::set<std::string> resolved = resolving_files(at_serial);
  std::vector<const IndexFile*> essential;
  for (auto& [project, files] : at_serial) {
    append(essential, newest_per_tag(files));
    for (size_t i = 0; i < files.size(); ++i) {
      if (files[i].deleted || !is_intact(projects.at(project)[i])) files[i].listings.clear();
    }
  }
  const auto broken = drop_unresolved(at_serial, resolved);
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
      if (!selector.ends_with(".whl")) requirement = packaging::Requirement::parse(selector);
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
    const auto wheel = packaging::WheelName::parse(name);
    add_unique(releases, wheel.project() + " " + wheel.version.to_string());
    if (releases.size() > max_named) {
      releases.back() = "...";
      break;
    }
  }
  return std::string(trim(fmt::format("{} ({})", join(releases, ", "), count_of(file_names.size(), "file"))));
}

}  // namespace wheelyard::publish
