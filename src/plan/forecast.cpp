
#include <map>
#include <unordered_map>

#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "plan/facts.hpp"
#include "plan/peers.hpp"
#include "plan/placeholders.hpp"
#include "plan/wheel_facts.hpp"

namespace wheelyard::plan {
namespace {

class Forecaster {
 public:
  Forecaster(Plan& plan, const stack::Request& request, lock::InputResolver& resolver, SurroundingsFinder& surroundings,
             const cache::Caches& caches)
      : plan_(plan),
        request_(request),
        sources_(resolver.sources()),
        facts_(request, plan, resolver, surroundings, caches) {}

  // Computes the inputs that depend on no other step. This is the slow part.
  void describe(size_t index) {
    const PlannedStep& step = plan_.steps[index];
    if (step.action == Action::run && step.stage == Stage::build) facts_.description(step.package);
  }

  void decide_step(size_t index) {
    PlannedStep& step = plan_.steps[index];
    if (step.action == Action::take) {
      const auto file = sources_.locked(step.package).value_or(stack::LockedSource{});
      sum_up_inputs(step.package);
      const stack::Source& source = step.package.settings->source;
      facts_.note_existing_wheel(step.package, file.sha256, file.version,
                                 source.local ? contents_for_dependants(source.location) : "");
    } else if (step.action == Action::run && step.stage == Stage::build) {
      decide_build(index);
    } else if (step.action == Action::run &&
               (step.stage == Stage::repair || step.stage == Stage::sdist || step.stage == Stage::test)) {
      apply_decision(step, facts_.gather(step));
    }
  }

 private:
  Decision apply_decision(PlannedStep& step, const Facts& facts) {
    Decision decision = decide(step, facts);
    step.action = decision.action;
    step.reasons = decision.reasons;
    step.unresolved = decision.unresolved;
    if (step.stage == Stage::test) return decision;
    const bool has_key = !facts.is_handed_over && decision.action != Action::share && facts.inputs.unresolved().empty();
    if (has_key && step.uncacheable.empty()) step.key = facts.inputs.key();
    if (step.stage == Stage::sdist) return decision;
    facts_.note(step, facts, decision, decision.action == Action::reuse && facts.cached ? &*facts.cached : nullptr);
    return decision;
  }

  // Notes a digest of the inputs of the package and of all that it is built on, and returns one of the latter alone.
  std::string sum_up_inputs(const stack::PackageInCell& package) {
    std::string of_needs;
    for (const std::string& name : package.resolved->build_closure(package.name())) {
      of_needs += summed_inputs_[package.sibling(name).settings];
    }
    summed_inputs_[package.settings] = sha256_hex(facts_.description(package).dependants_digest + of_needs);
    return sha256_hex(of_needs);
  }

  void decide_build(size_t index) {
    PlannedStep& step = plan_.steps[index];
    PlannedStep& repair = plan_.steps[repair_after(index)];
    const Description& own = facts_.description(step.package);
    const std::string of_needs = sum_up_inputs(step.package);
    PeerIndex::Build build{index, &step.package.cell(), own.key_digest + of_needs, own.sharing_digest + of_needs,
                           own.last_build ? own.last_build->file : ""};
    PeerIndex& others = builds_[step.package.name()];
    PeerIndex::Peers peers = others.peers_of(build);
    step.peers = std::move(peers.may_share);
    step.follows = own.surroundings->followed;
    step.uncacheable = own.surroundings->uncacheable;
    if (own.last_build) step.expected_seconds = own.last_build->seconds;

    const Facts facts = facts_.gather(step);
    const Decision decision = apply_decision(step, facts);
    // Whether an existing wheel can be taken may depend on the wheels that its repair needs.
    const bool may_be_handed_over = request_.lock && is_only_needed(request_, step.package);
    if (may_be_handed_over || !step.peers.empty() || facts.repair_of_cached.needs_build_tree) {
      append(step.after,
             filtered(repair.needs, [&](size_t need) { return need != index && !contains(step.needs, need); }));
    }
    if (facts.is_handed_over) return step.peers.clear();
    if (decision.peer) {
      step.peers.resize(*decision.peer + 1);
    } else {
      others.add(std::move(build));
    }
    repair.peers = std::move(peers.may_have_same_name);
    for (const size_t peer : repair.peers) {
      PlannedStep& waiting = contains(step.peers, peer) ? step : repair;
      waiting.after.push_back(repair_after(peer));
    }
  }

  Plan& plan_;
  const stack::Request& request_;
  lock::Sources& sources_;
  FactFinder facts_;
  std::map<std::string, PeerIndex> builds_;  // by package
  std::unordered_map<const stack::Settings*, std::string> summed_inputs_;
};

}  // namespace

void forecast(Plan& plan, const stack::Request& request, lock::InputResolver& resolver,
              SurroundingsFinder& surroundings, const cache::Caches& caches) {
  require_known_placeholders(plan, resolver);
  Forecaster forecaster(plan, request, resolver, surroundings, caches);
  const auto attempt = [&](void (Forecaster::*phase)(size_t), size_t index) {
    try {
      (forecaster.*phase)(index);
    } catch (const Error&) {
      // In a run the step gets the same error when it starts, and only that step fails.
      if (resolver.offline()) throw;
    }
  };
  parallel_for(plan.steps.size(), 0, [&](size_t index) { attempt(&Forecaster::describe, index); });
  for (size_t index = 0; index < plan.steps.size(); ++index) attempt(&Forecaster::decide_step, index);
}

}  // namespace wheelyard::plan
