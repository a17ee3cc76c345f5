#include "run/forecast.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "packaging/tag.hpp"

namespace wheelyard::run {
namespace {

class Forecaster {
 public:
  Forecaster(Plan& plan, const Request& request, Resolver& resolver, const WheelCache& cache, const Handover& handover)
      : plan_(plan),
        request_(request),
        resolver_(resolver),
        cache_(cache),
        handover_(handover),
        builds_(plan.steps.size()) {}

  // What no other step's fate changes, and takes the time: reading sources, and asking interpreters and compilers.
  void prepare(size_t index) {
    const PlannedStep& step = plan_.steps[index];
    if (step.action != Action::run || step.stage != Stage::build) return;
    Build build{&step.unit.cell(), portable_inputs(resolver_, step.unit)};
    build.inputs = build_inputs(resolver_, step.unit, build.portable, [](const Unit&) { return std::nullopt; });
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
    const stack::Cell* cell;
    Inputs portable;
    Inputs inputs;
    std::optional<CacheEntry> last;   // what it made last time
    std::optional<CacheEntry> entry;  // the wheel, if it exists already
    std::optional<size_t> shares;     // the build step that will make it
  };

  WheelIdentity identity() const {
    return [this](const Unit& unit) {
      const auto found = identities_.find(unit.id());
      return found == identities_.end() ? std::nullopt : std::optional(found->second);
    };
  }

  // Only a build shows whether a wheel is pure or abi3. Until one has, a cell waits for the first of its kind.
  void find_peers(size_t index) {
    PlannedStep& step = plan_.steps[index];
    Build& build = *builds_[index];
    const stack::Cell& cell = *build.cell;
    std::vector<size_t>& builders = builders_[step.unit.name()];
    const bool is_specific = build.last && build.last->file.find("-" + cell.abi + "-") != std::string::npos &&
                             build.last->file.find("-abi3-") == std::string::npos;
    bool first_of_platform = true;
    for (const size_t other : builders) {
      const Build& theirs = *builds_[other];
      const stack::Cell& their_cell = *theirs.cell;
      const bool alike = their_cell.variant == cell.variant && their_cell.platform == cell.platform;
      const bool leads = other == builders.front() || (alike && first_of_platform);
      if (alike) first_of_platform = false;
      const bool twin = their_cell.plain_id == cell.plain_id && theirs.inputs.parts() == build.inputs.parts();
      const bool serves = theirs.last ? wheel_serves(theirs.last->file, their_cell, cell) : leads && !is_specific;
      if (!twin && !serves) continue;
      step.peers.push_back(other);
      const bool same = twin || theirs.portable.parts() == build.portable.parts();
      // The step after a build is its repair.
      plan_.steps[same ? index : index + 1].after.push_back(other + 1);
      if (same && ((twin && build.inputs.unresolved().empty()) || (serves && theirs.last))) {
        build.shares = other;
        return;
      }
    }
    builders.push_back(index);
  }

  // Sets the action of a step whose result the cache lacks, or may lack.
  void explain_miss(PlannedStep& step, const Inputs& inputs) {
    step.unresolved = inputs.unresolved();
    const std::string prefix = need_input("");
    std::erase_if(step.unresolved, [&](const std::string& input) {
      const std::string need = input.starts_with(prefix) ? input.substr(prefix.size()) : "";
      if (need.empty() || !certain_.contains(step.unit.sibling(need).id())) return false;
      step.reasons.push_back(need + " will be built");
      return true;
    });
    const Strings changes = miss_reasons(cache_, slot_of(step.unit, step.stage), inputs);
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
    Build& build = *builds_[index];
    for (const std::string& name : step.unit.resolved->build_closure(step.unit.name())) {
      if (const auto wheel = identity()(step.unit.sibling(name))) build.inputs.add(need_input(name), *wheel);
    }
    if (build.last) step.expected_seconds = build.last->seconds;
    find_peers(index);
    if (build.shares) {
      const Unit& builder = plan_.steps[*build.shares].unit;
      step.action = Action::share;
      step.reasons = {fmt::format("{} builds the same wheel", builder.cell().id)};
      build.entry = builds_[*build.shares]->entry;
      if (certain_.contains(builder.id())) certain_.insert(step.unit.id());
      return;
    }
    if (build.inputs.unresolved().empty()) {
      step.key = build.inputs.key();
      build.entry = cache_.peek(step.key);
    }
    if (build.entry) {
      step.action = Action::reuse;
    } else {
      explain_miss(step, build.inputs);
    }
  }

  void visit_repair(size_t index) {
    PlannedStep& step = plan_.steps[index];
    const PlannedStep& build_step = plan_.steps[index - 1];
    if (!builds_[index - 1] || !builds_[index - 1]->entry) {
      step.action = build_step.action;
      step.unresolved = build_step.unresolved;
      return;
    }
    const Build& build = *builds_[index - 1];
    const Inputs inputs = repair_inputs(resolver_, step.unit, built_identity(*build.entry), identity());
    std::optional<CacheEntry> entry;
    if (inputs.unresolved().empty()) entry = cache_.peek(step.key = inputs.key());
    if (!entry) return explain_miss(step, inputs);
    step.reasons = changed_libraries(step.unit, entry->bundled, request_.stack.root);
    if (step.reasons.empty()) {
      step.action = Action::reuse;
      identities_[step.unit.id()] = entry->sha256;
    } else {
      certain_.insert(step.unit.id());
    }
  }

  Plan& plan_;
  const Request& request_;
  Resolver& resolver_;
  const WheelCache& cache_;
  const Handover& handover_;
  std::vector<std::unique_ptr<Build>> builds_;               // by step
  std::map<std::string, std::vector<size_t>> builders_;      // by package: the builds that share no other's wheel
  std::unordered_map<std::string, std::string> identities_;  // by unit: of the wheels that exist
  std::unordered_set<std::string> certain_;                  // the units whose wheels are sure to be made anew
};

}  // namespace

CacheSlot slot_of(const Unit& unit, Stage stage) {
  return {std::string(name_of(stage)), unit.name(), unit.cell().id};
}

std::string built_identity(const CacheEntry& entry) {
  return sha256_hex(entry.key() + entry.sha256);
}

Strings miss_reasons(const WheelCache& cache, const CacheSlot& slot, const Inputs& inputs) {
  const auto last = cache.latest(slot);
  if (!last) return slot.stage == "build" ? Strings{"not built before"} : Strings{"not repaired before"};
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

std::optional<Product> reusable_product(const Request& request, Resolver& resolver, const Handover& handover,
                                        const Unit& unit, const WheelIdentity& identity) {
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

void forecast(Plan& plan, const Request& request, Resolver& resolver, const WheelCache& cache,
              const Handover& handover) {
  Forecaster forecaster(plan, request, resolver, cache, handover);
  const auto attempt = [&](void (Forecaster::*part)(size_t), size_t index) {
    try {
      (forecaster.*part)(index);
    } catch (const Interrupted&) {
      throw;
    } catch (const Error&) {
      // In a run the step meets the same error, and fails alone.
      if (resolver.offline()) throw;
    }
  };
  parallel_for(plan.steps.size(), 0, [&](size_t index) { attempt(&Forecaster::prepare, index); });
  for (size_t index = 0; index < plan.steps.size(); ++index) attempt(&Forecaster::visit, index);
}

}  // namespace wheelyard::run
