#include "plan/forecast.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "packaging/tag.hpp"
#include "plan/builders.hpp"

namespace wheelyard::plan {
namespace {

class Forecaster {
 public:
  Forecaster(Plan& plan, const stack::Request& request, lock::InputResolver& resolver, const cache::WheelCache& cache,
             const Handover& handover)
      : plan_(plan),
        request_(request),
        resolver_(resolver),
        cache_(cache),
        handover_(handover),
        builds_(plan.steps.size()),
        built_(plan.steps.size()) {}

  // What no other step's fate changes, and takes the time: reading sources, and asking interpreters and compilers.
  void prepare(size_t index) {
    const PlannedStep& step = plan_.steps[index];
    if (step.action != Action::run || step.stage != Stage::build || builds_[index]) return;
    cache::Inputs portable = portable_inputs(resolver_, step.unit);
    Build build{portable.fingerprint()};
    build.inputs = build_inputs(resolver_, step.unit, std::move(portable),
                                [](const stack::PackageInCell&) { return std::nullopt; });
    build.last = cache_.latest(slot_of(step.unit, Stage::build));
    builds_[index] = std::make_unique<Build>(std::move(build));
  }

  void visit(size_t index) {
    PlannedStep& step = plan_.steps[index];
    if (step.action == Action::take) {
      if (const auto id = resolver_.sources().content_id(step.unit)) identities_[step.unit.id()] = *id;
    } else if (step.action == Action::run && step.stage == Stage::build) {
      visit_build(index);
    } else if (step.action == Action::run && step.stage == Stage::repair) {
      visit_repair(index);
    }
  }

 private:
  struct Build {
    uint64_t portable;  // a fingerprint
    cache::Inputs inputs;
    std::optional<cache::CacheEntry> last;  // what it made last time
    std::optional<size_t> shares;           // the build step that will make it
  };

  WheelIdentity identity() const {
    return [this](const stack::PackageInCell& unit) {
      const auto found = identities_.find(unit.id());
      return found == identities_.end() ? std::nullopt : std::optional(found->second);
    };
  }

  // Only a build shows whether a wheel is pure or abi3. Until one has, a cell waits for the first of its kind.
  void find_peers(size_t index, Build& build) {
    PlannedStep& step = plan_.steps[index];
    const stack::Cell& cell = step.unit.cell();
    Builder mine{index, &cell, build.portable, build.inputs.fingerprint(), build.last ? build.last->file : ""};
    Builders& builders = builders_[step.unit.name()];
    const bool is_specific = mine.last_file.find("-" + cell.abi + "-") != std::string::npos &&
                             mine.last_file.find("-abi3-") == std::string::npos;
    bool first_of_platform = true;
    for (const Builder* theirs : builders.candidates_for(mine)) {
      const bool alike = theirs->cell->variant == cell.variant && theirs->cell->platform == cell.platform;
      const bool leads = builders.is_first(*theirs) || (alike && first_of_platform);
      if (alike) first_of_platform = false;
      const bool twin = theirs->inputs == mine.inputs;
      const bool has_built = !theirs->last_file.empty();
      const bool serves = has_built ? wheel_serves(theirs->last_file, *theirs->cell, cell) : leads && !is_specific;
      if (!twin && !serves) continue;
      step.peers.push_back(theirs->step);
      const bool same = twin || theirs->portable == mine.portable;
      // The step after a build is its repair.
      plan_.steps[same ? index : index + 1].after.push_back(theirs->step + 1);
      if (same && ((twin && build.inputs.unresolved().empty()) || (serves && has_built))) {
        build.shares = theirs->step;
        return;
      }
    }
    builders.add(std::move(mine));
  }

  // Sets the action of a step whose result the cache lacks, or may lack.
  void explain_miss(PlannedStep& step, const cache::Inputs& inputs, const std::optional<cache::CacheEntry>& last) {
    step.unresolved = inputs.unresolved();
    const std::string prefix = need_input("");
    std::erase_if(step.unresolved, [&](const std::string& input) {
      const std::string need = input.starts_with(prefix) ? input.substr(prefix.size()) : "";
      if (need.empty() || !certain_.contains(step.unit.sibling(need).id())) return false;
      step.reasons.push_back(need + " will be built");
      return true;
    });
    const Strings changes = miss_reasons(step.stage, last, inputs);
    step.reasons.insert(step.reasons.begin(), changes.begin(), changes.end());
    step.action = step.reasons.empty() ? Action::unresolved : Action::run;
    if (step.action == Action::run) certain_.insert(step.unit.id());
  }

  void visit_build(size_t index) {
    PlannedStep& step = plan_.steps[index];
    if (const auto product = reusable_product(request_, resolver_, handover_, step.unit, identity())) {
      identities_[step.unit.id()] = product->identity;
      step.action = plan_.steps[index + 1].action = Action::reuse;
      step.reasons = {"an earlier job handed it over"};
      return;
    }
    if (!builds_[index]) return;
    Build build = std::move(*std::exchange(builds_[index], nullptr));
    for (const std::string& name : step.unit.resolved->build_closure(step.unit.name())) {
      if (const auto wheel = identity()(step.unit.sibling(name))) build.inputs.add(need_input(name), *wheel);
    }
    if (build.last) step.expected_seconds = build.last->seconds;
    find_peers(index, build);
    if (build.shares) {
      const stack::PackageInCell& builder = plan_.steps[*build.shares].unit;
      step.action = Action::share;
      step.reasons = {fmt::format("{} builds the same wheel", builder.cell().id)};
      built_[index] = built_[*build.shares];
      if (certain_.contains(builder.id())) certain_.insert(step.unit.id());
      return;
    }
    if (build.inputs.unresolved().empty()) {
      step.key = build.inputs.key();
      if (const auto entry = cache_.peek(step.key)) built_[index] = built_identity(*entry);
    }
    if (!built_[index].empty()) {
      step.action = Action::reuse;
    } else {
      explain_miss(step, build.inputs, build.last);
    }
  }

  void visit_repair(size_t index) {
    PlannedStep& step = plan_.steps[index];
    const PlannedStep& build_step = plan_.steps[index - 1];
    if (built_[index - 1].empty()) {
      step.action = build_step.action;
      step.unresolved = build_step.unresolved;
      return;
    }
    const cache::Inputs inputs = repair_inputs(resolver_, step.unit, built_[index - 1], identity());
    std::optional<cache::CacheEntry> entry;
    if (inputs.unresolved().empty()) entry = cache_.peek(step.key = inputs.key());
    if (!entry) return explain_miss(step, inputs, cache_.latest(slot_of(step.unit, Stage::repair)));
    step.reasons = changed_libraries(step.unit, entry->bundled, request_.stack.root);
    if (step.reasons.empty()) {
      step.action = Action::reuse;
      identities_[step.unit.id()] = entry->sha256;
    } else {
      certain_.insert(step.unit.id());
    }
  }

  Plan& plan_;
  const stack::Request& request_;
  lock::InputResolver& resolver_;
  const cache::WheelCache& cache_;
  const Handover& handover_;
  std::vector<std::unique_ptr<Build>> builds_;  // by step, from its preparation until its visit
  Strings built_;                               // by step: the identity of a built wheel that exists already
  std::map<std::string, Builders> builders_;    // by package
  std::unordered_map<std::string, std::string> identities_;  // by unit: of the wheels that exist
  std::unordered_set<std::string> certain_;                  // the units whose wheels are sure to be made anew
};

// The builds that are the first of their package or of their Python. They start git, compilers and interpreters, which
// takes longer than planning hundreds of others, and those would wait for each in turn.
std::vector<size_t> pioneers(const Plan& plan) {
  std::vector<size_t> steps;
  std::unordered_set<std::string_view> packages;
  std::unordered_set<std::string_view> pythons;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const PlannedStep& step = plan.steps[i];
    if (step.action != Action::run || step.stage != Stage::build) continue;
    const bool is_new_python = pythons.insert(step.unit.cell().python).second;
    if (packages.insert(step.unit.name()).second || is_new_python) steps.push_back(i);
  }
  return steps;
}

}  // namespace

cache::CacheSlot slot_of(const stack::PackageInCell& unit, Stage stage) {
  return {std::string(name_of(stage)), unit.name(), unit.cell().id};
}

std::string built_identity(const cache::CacheEntry& entry) {
  return sha256_hex(entry.key() + entry.sha256);
}

Strings miss_reasons(Stage stage, const std::optional<cache::CacheEntry>& last, const cache::Inputs& inputs) {
  if (!last) return stage == Stage::build ? Strings{"not built before"} : Strings{"not repaired before"};
  Strings changes = inputs.changes_since(last->inputs);
  if (changes.empty() && inputs.unresolved().empty()) changes.emplace_back("the cached wheel is gone or damaged");
  return changes;
}

bool is_pure_wheel(const std::string& file) {
  return file.ends_with("-any.whl");
}

bool wheel_serves(const std::string& file, const stack::Cell& from, const stack::Cell& to) {
  if (!is_pure_wheel(file) && (from.platform != to.platform || from.variant != to.variant)) return false;
  const auto name = packaging::WheelName::try_parse(file);
  if (!name) return false;
  // "cp313t" and "py3" alike: the major version, then the minor one if there is one.
  const auto minor_of = [](std::string_view tag) {
    return parse_unsigned(tag.substr(3, tag.find_first_not_of("0123456789", 3) - 3)).value_or(0);
  };
  return std::ranges::any_of(name->tags(), [&](const packaging::Tag& tag) {
    if (!to.abi.starts_with("cp")) return tag.abi == "none" ? tag.python == "py3" : from.abi == to.abi;
    if (!tag.python.starts_with("py3") && !tag.python.starts_with("cp3")) return false;
    const bool is_no_later = minor_of(tag.python) <= minor_of(to.abi);
    if (tag.abi == "abi3") return is_no_later && !to.abi.ends_with('t');
    if (tag.abi != "none") return tag.abi == to.abi;
    return tag.python.starts_with("py") ? is_no_later : minor_of(tag.python) == minor_of(to.abi);
  });
}

std::optional<FinishedWheel> reusable_product(const stack::Request& request, lock::InputResolver& resolver,
                                              const Handover& handover, const stack::PackageInCell& unit,
                                              const WheelIdentity& identity) {
  if (!request.lock || !is_only_needed(request, unit)) return std::nullopt;
  auto product = handover.product(unit);
  if (!product || product->incremental || product->recipe != recipe_digest(resolver, unit) ||
      !disagreement(handover.lock(product->lock), resolver.lock()).empty()) {
    return std::nullopt;
  }
  for (const auto& [name, needed] : product->needs) {
    if (!unit.resolved->find(name) || identity(unit.sibling(name)) != needed) return std::nullopt;
  }
  return product;
}

void forecast(Plan& plan, const stack::Request& request, lock::InputResolver& resolver, const cache::WheelCache& cache,
              const Handover& handover) {
  Forecaster forecaster(plan, request, resolver, cache, handover);
  const auto attempt = [&](void (Forecaster::*part)(size_t), size_t index) {
    try {
      (forecaster.*part)(index);
    } catch (const Error&) {
      // In a run the step meets the same error, and fails alone.
      if (resolver.offline()) throw;
    }
  };
  const std::vector<size_t> first = pioneers(plan);
  parallel_for(first.size(), 3 * core_count(), [&](size_t i) { attempt(&Forecaster::prepare, first[i]); });
  // In batches, so that the inputs of a large matrix are never all in memory.
  constexpr size_t batch = 16;
  const auto for_batch = [&](void (Forecaster::*part)(size_t), size_t number) {
    for (size_t i = number * batch; i < std::min((number + 1) * batch, plan.steps.size()); ++i) attempt(part, i);
  };
  ordered_pipeline((plan.steps.size() + batch - 1) / batch, 0, size_t{32} * core_count(), [&](size_t number) {
    for_batch(&Forecaster::prepare, number);
    return [&, number] { for_batch(&Forecaster::visit, number); };
  });
}

}  // namespace wheelyard::plan
