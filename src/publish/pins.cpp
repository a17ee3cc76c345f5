#include "publish/pins.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "publish/floors.hpp"
#include "publish/variants.hpp"
#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {
namespace {

using packaging::Interpreter;
using packaging::Requirement;

bool is_pin(const Requirement& requirement) {
  return requirement.specifiers.is_exact();
}

// The listed files that match a pin or a floor, newest first.
std::vector<const IndexFile*> matching_files(const Requirement& pin, const Files& files) {
  std::vector<const IndexFile*> matches;
  if (!is_pin(pin)) {
    for (auto file = files.rbegin(); file != files.rend(); ++file) {
      if (file->is_listed() && pin.specifiers.contains(file->wheel.version)) matches.push_back(&*file);
    }
    return matches;
  }
  const auto exact = std::ranges::find_if(pin.specifiers.clauses, &packaging::Specifier::is_exact);
  const auto version = packaging::Version::try_parse(exact->operand);
  if (!version) return matches;
  // Local versions sort right after their public one, so the matches are adjacent.
  auto at = std::ranges::lower_bound(files, *version, {}, [](const IndexFile& f) -> auto& { return f.wheel.version; });
  for (; at != files.end() && at->wheel.version.without_local() == version->without_local(); ++at) {
    if (at->is_listed() && pin.specifiers.contains(at->wheel.version)) matches.push_back(&*at);
  }
  std::ranges::reverse(matches);
  return matches;
}

// A backtracking search for one wheel of each pinned project, such that all of them install on one interpreter.
class PinSolver {
 public:
  PinSolver(const Interpreter& interpreter, const Lookup& lookup, Followed followed)
      : interpreter_(interpreter), environment_(markers_of(interpreter)), lookup_(lookup), followed_(followed) {}

  std::optional<std::string> fault_of(const IndexFile& root) {
    Choices choices;
    choices.chosen[root.wheel.project()] = &root;
    add_demands(choices, root, {});
    return solve(std::move(choices)) ? std::nullopt : std::optional(fault_);
  }

 private:
  struct Demand {
    const IndexFile* by;
    const Requirement* requirement;
    bool operator==(const Demand&) const = default;
  };
  struct Choices {
    std::map<std::string, const IndexFile*> chosen;
    std::vector<Demand> demands;
    size_t next_demand = 0;
  };

  void add_demands(Choices& choices, const IndexFile& file, Strings extras) {
    extras.emplace_back();
    for (const std::string& extra : extras) {
      environment_["extra"] = extra;
      for (const Requirement& requirement : *file.requirements) {
        const Demand wanted{&file, &requirement};
        if (requirement.may_apply(environment_) && !contains(choices.demands, wanted))
          choices.demands.push_back(wanted);
      }
    }
  }

  bool solve(Choices choices) {
    while (choices.next_demand < choices.demands.size()) {
      const Demand next = choices.demands[choices.next_demand++];
      const std::string project = next.requirement->project();
      if (const auto chosen = choices.chosen.find(project); chosen != choices.chosen.end()) {
        if (!satisfies(next, *chosen->second)) return false;
        if (!next.requirement->extras.empty()) add_demands(choices, *chosen->second, next.requirement->extras);
      } else if (const Files* files = is_pin(*next.requirement) ? lookup_(project) : nullptr) {
        return choose(choices, next, *files);
      }
    }
    // The floors come last, because a pin leaves less to try.
    for (const Demand& demand : choices.demands) {
      const Requirement& floor = *demand.requirement;
      if (followed_ == Followed::pins || !is_floor(floor) || choices.chosen.contains(floor.project())) continue;
      if (const Files* files = lookup_(floor.project())) return choose(choices, demand, *files);
    }
    return true;
  }

  bool choose(const Choices& choices, const Demand& pin, const Files& files) {
    const std::string project = pin.requirement->project();
    const std::vector<const IndexFile*> matches = matching_files(*pin.requirement, files);
    bool is_for_other_gpus = false;
    for (const IndexFile* candidate : matches) {
      if (!can_install(interpreter_, *candidate)) continue;
      const auto fits = [&](const auto& chosen) { return may_share_machine(*chosen.second, *candidate); };
      if (!std::ranges::all_of(choices.chosen, fits)) {
        is_for_other_gpus = true;
        continue;
      }
      if (++steps_ > max_steps) return fail(pin, "but the search for a set that installs grew too large");
      const auto admits = [&](const Demand& earlier) {
        return earlier.requirement->project() != project || satisfies(earlier, *candidate);
      };
      if (!std::all_of(choices.demands.begin(), choices.demands.begin() + choices.next_demand, admits)) continue;
      Choices extended = choices;
      extended.chosen[project] = candidate;
      add_demands(extended, *candidate, pin.requirement->extras);
      if (solve(std::move(extended))) return true;
    }
    if (is_for_other_gpus) return fail(pin, "but that has only variants for other GPUs");
    return fail(pin, matches.empty()
                         ? "but no such version is listed"
                         : "but that has no wheel for " + interpreter_.abi() + " on " + interpreter_.platform);
  }

  bool satisfies(const Demand& wanted, const IndexFile& file) {
    return wanted.requirement->specifiers.contains(file.wheel.version) ||
           fail(wanted, "but the pins lead to " + file.name);
  }

  // Keeps only the first fault. It comes from the deepest point of the search, and causes the later ones.
  bool fail(const Demand& wanted, const std::string& why) {
    const Requirement& requirement = *wanted.requirement;
    if (fault_.empty()) {
      fault_ = fmt::format("{} requires {}{}, {}", wanted.by->name, requirement.name,
                           requirement.specifiers.to_string(), why);
    }
    return false;
  }

  static constexpr size_t max_steps = 1000;
  const Interpreter& interpreter_;
  packaging::MarkerEnvironment environment_;
  const Lookup& lookup_;
  Followed followed_;
  size_t steps_ = 0;
  std::string fault_;
};

// A group is sound if each pin that applies to any of its interpreters also applies to one on which everything
// resolves.
std::optional<std::string> fault_in_group(const IndexFile& file, std::vector<const Requirement*> pins,
                                          const Interpreters& group, const Lookup& lookup, Followed followed) {
  std::map<const Requirement*, std::string> faults;
  for (const Interpreter& interpreter : group) {
    if (pins.empty()) break;
    const auto environment = markers_of(interpreter);
    const auto applies = [&](const Requirement* pin) { return pin->may_apply(environment); };
    if (std::ranges::none_of(pins, applies)) continue;
    if (const auto fault = PinSolver(interpreter, lookup, followed).fault_of(file)) {
      for (const Requirement* pin : pins) {
        if (applies(pin)) faults.emplace(pin, *fault);
      }
    } else {
      std::erase_if(pins, applies);
    }
  }
  for (const Requirement* pin : pins) {
    if (faults.contains(pin)) return faults[pin];
  }
  return std::nullopt;
}

bool may_apply_on(const Interpreter& interpreter, const Requirement& requirement, bool in_extras) {
  if (!requirement.marker) return true;
  auto environment = markers_of(interpreter);
  if (in_extras) environment.erase("extra");
  return requirement.may_apply(environment);
}

// An installer builds an sdist in an environment of its own, so those requirements form a separate set.
IndexFile build_of(IndexFile sdist) {
  sdist.requirements = std::exchange(sdist.build_requirements, nullptr);
  return sdist;
}

}  // namespace

Lookup lookup_in(const Projects& projects) {
  return [&projects](const std::string& project) {
    const auto found = projects.find(project);
    return found == projects.end() || found->second.empty() ? nullptr : &found->second;
  };
}

std::optional<std::string> unresolved_pin(const IndexFile& file, const Lookup& lookup, Followed followed) {
  if (file.build_requirements) {
    if (const auto fault = unresolved_pin(build_of(file), lookup, followed)) return "building " + *fault;
  }
  const auto is_followed = [&](const Requirement& pin) {
    const bool counts = is_pin(pin) || (followed == Followed::pins_and_floors && is_floor(pin));
    return counts && pin.may_apply({{"extra", ""}}) && lookup(pin.project()) != nullptr;
  };
  const auto pins = filtered(*file.requirements, is_followed, [](const Requirement& pin) { return &pin; });
  if (pins.empty()) return std::nullopt;
  for (const Interpreters& group : interpreter_groups(file.wheel, file.requires_python)) {
    if (auto fault = fault_in_group(file, pins, group, lookup, followed)) return fault;
  }
  return std::nullopt;
}

std::vector<const IndexFile*> pinned_files(const IndexFile& file, const Lookup& lookup) {
  std::vector<const IndexFile*> pinned;
  if (file.build_requirements) pinned = pinned_files(build_of(file), lookup);
  Interpreters interpreters;
  for (const Requirement& requirement : *file.requirements) {
    const Files* files = is_pin(requirement) ? lookup(requirement.project()) : nullptr;
    if (files == nullptr) continue;
    if (interpreters.empty()) interpreters = interpreters_of(file);
    for (const IndexFile* candidate : matching_files(requirement, *files)) {
      const auto installs_it = [&](const Interpreter& interpreter) {
        return can_install(interpreter, *candidate) && may_apply_on(interpreter, requirement, true);
      };
      if (std::ranges::any_of(interpreters, installs_it)) pinned.push_back(candidate);
    }
  }
  return pinned;
}

std::set<const IndexFile*> with_pinned_files(std::vector<const IndexFile*> files, const Lookup& lookup) {
  std::set<const IndexFile*> reached(files.begin(), files.end());
  while (!files.empty()) {
    const IndexFile* file = files.back();
    files.pop_back();
    for (const IndexFile* pinned : pinned_files(*file, lookup)) {
      if (reached.insert(pinned).second) files.push_back(pinned);
    }
  }
  return reached;
}

std::vector<const Requirement*> unmatched_requirements(const IndexFile& file, const Lookup& lookup, bool in_extras) {
  std::vector<const Requirement*> unmatched;
  Interpreters interpreters;
  for (const Requirement& requirement : *file.requirements) {
    const Files* files = requirement.url.empty() ? lookup(requirement.project()) : nullptr;
    if (files == nullptr) continue;
    if (interpreters.empty()) interpreters = interpreters_of(file);
    const Interpreters users =
        filtered(interpreters, [&](const Interpreter& each) { return may_apply_on(each, requirement, in_extras); });
    const auto serves = [&](const IndexFile* candidate) {
      return std::ranges::any_of(users, [&](const Interpreter& user) { return can_install(user, *candidate); });
    };
    const auto matches = [&](const IndexFile& candidate) {
      return candidate.is_listed() && requirement.specifiers.contains(candidate.wheel.version) && serves(&candidate);
    };
    if (!users.empty() && (is_pin(requirement) ? std::ranges::none_of(matching_files(requirement, *files), serves)
                                               : std::none_of(files->rbegin(), files->rend(), matches))) {
      unmatched.push_back(&requirement);
    }
  }
  return unmatched;
}

std::string describe_unmatched(const IndexFile& file, const Requirement& requirement) {
  return fmt::format("{} requires {}{}, but no listed wheel for its Python and platform matches", file.name,
                     requirement.name, requirement.specifiers.to_string());
}

std::optional<std::string> new_fault(const IndexFile& file, const Lookup& before, const Lookup& now) {
  if (auto fault = unresolved_pin(file, now); fault && !unresolved_pin(file, before)) return fault;
  for (const Requirement* requirement : unmatched_requirements(file, now)) {
    if (!contains(unmatched_requirements(file, before), requirement)) return describe_unmatched(file, *requirement);
  }
  return std::nullopt;
}

std::set<std::string> resolving_files(const Projects& projects) {
  std::set<std::string> names;
  for (const IndexFile& file : all_files(projects)) {
    if (file.is_listed() && !unresolved_pin(file, lookup_in(projects))) names.insert(file.name);
  }
  return names;
}

std::map<std::string, std::string> drop_faulty(
    Projects& projects, const std::function<std::optional<std::string>(const IndexFile&)>& fault_of) {
  std::map<std::string, std::string> dropped;
  for (bool changed = true; std::exchange(changed, false);) {
    for (IndexFile& file : all_files(projects)) {
      if (!file.is_listed()) continue;
      if (const auto fault = fault_of(file)) {
        file.listings.clear();
        dropped[file.name] = *fault;
        changed = true;
      }
    }
  }
  return dropped;
}

std::map<std::string, std::string> drop_unresolved(Projects& projects, const std::set<std::string>& suspects) {
  return drop_faulty(projects, [&](const IndexFile& file) {
    return suspects.contains(file.name) ? unresolved_pin(file, lookup_in(projects)) : std::nullopt;
  });
}

}  // namespace wheelyard::publish
