#include "publish/wheelhouse_plan.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <utility>

#include "packaging/distribution_name.hpp"
#include "publish/pins.hpp"
#include "publish/variants.hpp"

namespace wheelyard::publish {
namespace {

class WheelhousePlanner {
 public:
  WheelhousePlanner(const Shelf& before, const Shelf& passed, const OwnersNeeded& owners_needed)
      : before_(before), passed_(passed), owners_needed_(owners_needed), shelf_(before) {}

  WheelhousePlan run(const Strings& failed) {
    for (const std::string& name : failed) withdraw(name, "it has failed");
    add_passed();
    drop_unclaimed();
    withdraw_contradicted_variants();
    std::set<std::string> resolved = resolving_files(before_.projects);
    for (const Claim& claim : passed_.claims) resolved.erase(claim.file);
    for (size_t count = SIZE_MAX; std::exchange(count, withdrawn_.size()) != withdrawn_.size();) {
      for (const Claim& claim : passed_.claims) withdraw_rivals_of_needs(claim);
      for (const Claim& claim : shelf_.claims) {
        if (shelf_.listed(claim.file) == nullptr || passed_.listed(claim.file) != nullptr) continue;
        if (const auto fault = fault_of(claim)) withdraw(claim.file, *fault);
      }
      withdrawn_.merge(drop_unresolved(shelf_.projects, resolved));
    }
    // A wheel that has just passed in one cell stays, but no longer for the cells whose other wheels have changed.
    shelf_.claims = filtered(shelf_.claims, [&](const Claim& claim) {
      return shelf_.listed(claim.file) != nullptr && (has_passed(claim.owner) || !fault_of(claim));
    });
    return {std::move(shelf_), std::move(withdrawn_)};
  }

 private:
  bool has_passed(const std::string& owner) const { return find_by(passed_.claims, &Claim::owner, owner) != nullptr; }

  void unlist(const std::string& name) {
    find_file(shelf_.projects.at(packaging::parse_distribution_name(name).project()), name)->listings.clear();
  }

  void withdraw(const std::string& name, const std::string& reason) {
    if (shelf_.listed(name) == nullptr) return;
    unlist(name);
    withdrawn_[name] = reason;
  }

  void add_passed() {
    std::erase_if(shelf_.claims, [&](const Claim& claim) {
      const IndexFile* successor = passed_.listed(claim.file);
      return has_passed(claim.owner) || (successor != nullptr && passed_.identity_of(successor) != claim.identity);
    });
    append(shelf_.claims, passed_.claims);
    for (const IndexFile& file : all_files(passed_.projects)) {
      Files& files = shelf_.projects[file.wheel.project()];
      std::erase_if(files, [&](const IndexFile& old) { return old.name == file.name; });
      insert_file(files, file);
      withdrawn_.erase(file.name);
    }
  }

  void drop_unclaimed() {
    const auto has_left = [&](const Claim& claim) { return !has_passed(claim.owner) && !owners_needed_(claim); };
    const Claims orphans = filtered(shelf_.claims, has_left);
    std::erase_if(shelf_.claims, has_left);
    for (IndexFile& file : all_files(shelf_.projects)) {
      if (find_by(shelf_.claims, &Claim::file, file.name) != nullptr) continue;
      if (const Claim* orphan = find_by(orphans, &Claim::file, file.name))
        withdraw(file.name, orphan->owner + " is no longer in the stack");
      file.listings.clear();
    }
  }

  // The variants of a version share one file, so those of earlier runs give way to a new one that contradicts them.
  void withdraw_contradicted_variants() {
    for (const auto& [project, passed] : passed_.projects) {
      for (const IndexFile& file : shelf_.projects.at(project)) {
        if (const auto conflict = variant_conflict(passed, file)) withdraw(file.name, *conflict);
      }
    }
  }

  // An older wheel that another cell still claims may be one that installers prefer.
  void withdraw_rivals_of_needs(const Claim& claim) {
    for (const Claim::Need& need : claim.needs) {
      const IndexFile* choice = need.at_run_time ? shelf_.choice_for(claim, need) : nullptr;
      if (choice != nullptr && shelf_.identity_of(choice) != need.identity && passed_.listed(choice->name) == nullptr)
        withdraw(choice->name, "it would be installed with " + claim.file + ", which was tested with another build");
    }
  }

  std::optional<std::string> fault_of(const Claim& claim) const {
    if (claim.python.empty()) return fault_of_bare(claim);
    for (const Claim::Need& need : claim.needs) {
      const IndexFile* choice = shelf_.choice_for(claim, need);
      const std::string identity = shelf_.identity_of(choice);
      if (identity == need.identity || identity == before_.identity_of(before_.choice_for(claim, need))) continue;
      if (choice != nullptr) return "it was not built and tested with this " + choice->name;
      if (need.at_run_time) return "the wheel of " + need.project + " that it was tested with is gone";
    }
    return std::nullopt;
  }

  // For a claim that does not know its needs. Pins take care of a need whose version has changed.
  std::optional<std::string> fault_of_bare(const Claim& claim) const {
    const Strings owners = owners_needed_(claim).value_or(Strings());
    for (const Claim& need : passed_.claims) {
      if (!contains(owners, need.owner)) continue;
      const packaging::WheelName rebuilt = packaging::parse_distribution_name(need.file);
      const auto is_replaced = [&](const Claim& old) {
        return (old.owner == need.owner || old.file == need.file) && old.identity != need.identity &&
               packaging::parse_distribution_name(old.file).version == rebuilt.version;
      };
      if (std::ranges::any_of(before_.claims, is_replaced)) return "it was not built and tested with this " + need.file;
    }
    return std::nullopt;
  }

  const Shelf& before_;
  const Shelf& passed_;
  const OwnersNeeded& owners_needed_;
  Shelf shelf_;
  std::map<std::string, std::string> withdrawn_;
};

}  // namespace

WheelhousePlan plan_wheelhouse(const Shelf& before, const Shelf& passed, const Strings& failed,
                               const OwnersNeeded& owners_needed) {
  return WheelhousePlanner(before, passed, owners_needed).run(failed);
}

}  // namespace wheelyard::publish
