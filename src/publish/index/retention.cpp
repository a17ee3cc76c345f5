#include "publish/index/retention.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/io/console.hpp"
#include "publish/commit_builds.hpp"
#include "publish/installers.hpp"
#include "publish/pins.hpp"
#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {
namespace {

// What counts as one version.
struct Generation {
  size_t newer_commits = 0;
  std::vector<const IndexFile*> files;
};

// Of the listed files, newest first.
std::vector<Generation> generations_of(const Files& files) {
  const std::vector<size_t> newer = newer_commit_builds(files);
  std::map<packaging::Version, std::map<size_t, std::vector<const IndexFile*>>> groups;
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].is_listed()) groups[files[i].wheel.version.without_local()][newer[i]].push_back(&files[i]);
  }
  std::vector<Generation> generations;
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    for (auto& [count, members] : group->second) generations.push_back({count, std::move(members)});
  }
  return generations;
}

// Adds all that the `kept` files pin or need, directly or not. A pin without a label matches the builds of all
// commits, so of the `superseded` ones it keeps only what an installer needs.
void keep_what_they_need(const Projects& projects, const FileSet& superseded, FileSet& kept) {
  const Installers installers(projects);
  Strings too_hard;
  const auto files_of = [&](const std::string& project, Installers::Needed needed) {
    if (needed.is_guess) add_unique(too_hard, project);
    return std::move(needed.files);
  };
  for (const auto& [project, files] : projects) kept.merge(files_of(project, installers.needed_for(project)));
  for (std::vector<const IndexFile*> pending(kept.begin(), kept.end()); !pending.empty();) {
    const IndexFile& file = *pending.back();
    pending.pop_back();
    FileSet needed = files_of(file.wheel.project(), installers.needed_for(file));
    for (const IndexFile* pinned : pinned_files(file, lookup_in(projects))) {
      if (!superseded.contains(pinned)) needed.insert(pinned);
    }
    for (const IndexFile* each : needed) {
      if (kept.insert(each).second) pending.push_back(each);
    }
  }
  if (too_hard.empty()) return;
  console::warning("the requirements of " + join(too_hard, ", ") +
                   " take too long to resolve, so all wheels stay that they may need");
}

}  // namespace

std::vector<const IndexFile*> newest_per_tag(const Files& files) {
  std::vector<const IndexFile*> newest;
  std::map<std::pair<packaging::Tag, std::string>, Strings> admitted;
  // By the tag and the variant's label, and then by the Python.
  std::map<std::pair<packaging::Tag, std::string>, std::map<std::string, const Generation*>> holders;
  for (const Generation& generation : generations_of(files)) {
    for (const IndexFile* file : generation.files) {
      bool is_newest = false;
      for (const packaging::Tag& tag : file->wheel.tags()) {
        const auto [abis, is_new] = admitted.try_emplace({tag, file->requires_python});
        if (is_new) abis->second = mapped(admitted_pythons(tag, file->requires_python), &packaging::Interpreter::abi);
        // An sdist does not stand in for a pure wheel, nor the other way round.
        const packaging::Tag place = file->is_sdist() ? packaging::Tag() : tag;
        std::map<std::string, const Generation*>& by_abi = holders[{place, file->wheel.variant}];
        const std::map<std::string, const Generation*>& plain = holders[{place, ""}];
        for (const std::string& abi : abis->second) {
          if (!file->yanked) by_abi.try_emplace(abi, &generation);
          is_newest |=
              value_or(by_abi, abi, &generation) == &generation && value_or(plain, abi, &generation) == &generation;
        }
      }
      if (is_newest) newest.push_back(file);
    }
  }
  return newest;
}

Strings plan_prune(const Projects& projects, uint64_t keep) {
  FileSet kept;
  FileSet superseded;
  for (const auto& [project, files] : projects) {
    uint64_t counted = 0;
    for (const Generation& generation : generations_of(files)) {
      if (generation.newer_commits != 0) superseded.insert(generation.files.begin(), generation.files.end());
      if (counted == keep) continue;
      kept.insert(generation.files.begin(), generation.files.end());
      counted += std::ranges::any_of(generation.files, [](const IndexFile* file) { return !file->yanked; });
    }
    for (const IndexFile* file : newest_per_tag(files)) kept.insert(file);
  }
  const auto is_unwanted = [&](const IndexFile& file) { return file.is_listed() && !kept.contains(&file); };
  if (std::ranges::any_of(all_files(projects), is_unwanted)) keep_what_they_need(projects, superseded, kept);
  return filtered(all_files(projects), is_unwanted, &IndexFile::name);
}

}  // namespace wheelyard::publish
