#include "publish/index/keep_installable.hpp"

#include <algorithm>
#include <utility>

#include "publish/installers.hpp"
#include "publish/pins.hpp"

namespace wheelyard::publish {

std::map<std::string, std::string> drop_uninstallable(
    Projects& projects, const std::function<std::optional<std::string>(const IndexFile&)>& fault_of,
    const std::function<bool(const IndexFile&)>& is_in_use) {
  std::optional<Installers> installers;
  return drop_faulty(projects, [&](const IndexFile& file) {
    auto fault = fault_of(file);
    if (!fault || !is_in_use(file)) return fault;
    if (!installers) installers.emplace(projects);
    return installers->can_install_somewhere(file) ? std::nullopt : fault;
  });
}

std::map<std::string, std::string> drop_harmful(Projects& projects, const std::set<std::string>& newcomers) {
  const auto is_new = [&](const IndexFile& file) { return newcomers.contains(file.name); };
  // A project with nothing but newcomers has come from another index so far.
  Projects known;
  for (const auto& [project, files] : projects) {
    if (!std::ranges::all_of(files, is_new)) known.emplace(project, files);
  }
  FileSet hidden;
  for (const IndexFile& file : all_files(known)) {
    if (file.is_listed() && is_new(file)) hidden.insert(&file);
  }
  if (hidden.empty()) return {};
  const Installers installers(known);
  const auto before = installers.installable_without(hidden);
  const auto victim_without = [&](const FileSet& files) {
    const auto after = installers.installable_without(files);
    const auto* lost = find_first(before, [&](const auto& installable) { return !after.contains(installable); });
    return lost == nullptr ? std::string() : lost->first;
  };
  if (victim_without({}).empty()) return {};
  // A wheel that does harm alone may be fine once those that it needs are in.
  std::map<std::string, std::string> harmful;
  for (size_t count = 0; std::exchange(count, hidden.size()) != hidden.size();) {
    harmful.clear();
    for (const IndexFile& file : all_files(known)) {
      if (hidden.erase(&file) == 0) continue;
      const std::string victim = victim_without(hidden);
      if (victim.empty()) continue;
      hidden.insert(&file);
      harmful[file.name] = "installers would prefer " + file.name + ", and then fail to install " + victim;
    }
  }
  for (IndexFile& file : all_files(projects)) {
    if (harmful.contains(file.name)) file.listings.clear();
  }
  return harmful;
}

}  // namespace wheelyard::publish
