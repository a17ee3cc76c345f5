#include "publish/floors.hpp"

#include <algorithm>
#include <utility>

namespace wheelyard::publish {
namespace {

bool is_on_offer(const IndexFile& file) {
  return file.is_listed() && !file.yanked;
}

// For each user, the wheels of the release that an installer prefers: the newest, and a final one if there is any.
std::vector<const IndexFile*> best_matches(const UnmetFloor& floor, const Files& files) {
  const auto rank = [](const IndexFile* file) {
    return std::pair(!file->wheel.version.is_prerelease(), file->wheel.version);
  };
  std::vector<const IndexFile*> best;
  for (const packaging::Interpreter& user : floor.users) {
    const UnmetFloor own{floor.requirement, {user}};
    const auto matches = filtered(
        files, [&](const IndexFile& file) { return is_on_offer(file) && own.is_met_by(file); },
        [](const IndexFile& file) { return &file; });
    if (matches.empty()) continue;
    const auto top = rank(std::ranges::max(matches, {}, rank));
    append(best, filtered(matches, [&](const IndexFile* file) { return rank(file) == top; }));
  }
  return best;
}

}  // namespace

bool is_floor(const packaging::Requirement& requirement) {
  return !requirement.specifiers.is_exact() &&
         find_by(requirement.specifiers.clauses, &packaging::Specifier::op, ">=") != nullptr &&
         requirement.project() == "torch";
}

bool UnmetFloor::is_met_by(const IndexFile& file) const {
  return file.wheel.project() == requirement->project() && requirement->specifiers.contains(file.wheel.version) &&
         std::ranges::any_of(users, [&](const packaging::Interpreter& user) { return can_install(user, file); });
}

std::vector<UnmetFloor> unmet_floors(const IndexFile& file, const Lookup& lookup) {
  std::vector<UnmetFloor> unmet;
  for (const packaging::Requirement& requirement : *file.requirements) {
    if (!is_floor(requirement)) continue;
    const Files* files = lookup(requirement.project());
    const auto applies = [&](const packaging::Interpreter& user) { return requirement.may_apply(markers_of(user)); };
    for (const Interpreters& group : interpreter_groups(file.wheel, file.requires_python)) {
      UnmetFloor floor{&requirement, filtered(group, applies)};
      const auto meets = [&](const IndexFile& other) { return is_on_offer(other) && floor.is_met_by(other); };
      if (!floor.users.empty() && (files == nullptr || std::none_of(files->rbegin(), files->rend(), meets)))
        unmet.push_back(std::move(floor));
    }
  }
  return unmet;
}

void add_matches_of_floors(std::set<const IndexFile*>& files, const Lookup& source, const Lookup& destination) {
  std::vector<const IndexFile*> dependants(files.begin(), files.end());
  std::ranges::sort(dependants, {}, &IndexFile::name);
  for (const IndexFile* file : dependants) {
    for (const UnmetFloor& floor : unmet_floors(*file, destination)) {
      const Files* offered = source(floor.requirement->project());
      const auto meets = [&](const IndexFile* other) { return is_on_offer(*other) && floor.is_met_by(*other); };
      if (offered == nullptr || std::ranges::any_of(files, meets)) continue;
      files.merge(with_pinned_files(best_matches(floor, *offered), source));
    }
  }
}

}  // namespace wheelyard::publish
