#include "plan/decide.hpp"

namespace wheelyard::plan {
namespace {

bool can_be_repaired(const RepairFacts& repair) {
  return !repair.needs_build_tree || repair.has_build_tree || repair.is_done;
}

// The step runs if any input is known to have changed. Otherwise that depends on the unresolved ones.
Decision decide_on_cache_miss(const Facts& facts, const char* first_time) {
  if (!facts.not_from_cache.empty()) return {Action::run, facts.not_from_cache};
  Decision decision{.reasons =
                        facts.last_used ? facts.inputs.changes_since(facts.last_used->inputs) : Strings{first_time}};
  for (const std::string& input : facts.inputs.unresolved()) {
    if (facts.wheels_to_be_made.contains(input)) {
      decision.reasons.push_back(facts.wheels_to_be_made.at(input) + " will be built");
    } else {
      decision.unresolved.push_back(input);
    }
  }
  if (!decision.reasons.empty()) return decision;
  if (decision.unresolved.empty()) return {Action::run, {"the cached wheel is gone or damaged"}};
  decision.action = Action::unresolved;
  return decision;
}

Decision decide_build(const Facts& facts) {
  if (facts.is_handed_over) return {Action::reuse, {"an earlier job handed it over"}};
  bool wheel_exists = facts.cached.has_value();
  Strings open_questions;
  for (size_t i = 0; i < facts.peers.size(); ++i) {
    const PeerFacts& peer = facts.peers[i];
    if (peer.has_same_key || (peer.has_same_inputs && peer.tags_fit.value_or(false))) {
      if (can_be_repaired(peer.repair)) return {Action::share, {peer.cell + " builds the same wheel"}, {}, i};
      wheel_exists = true;
    } else if (peer.has_same_inputs && !peer.tags_fit && open_questions.empty()) {
      open_questions = {"whether the wheel of " + peer.cell + " serves this cell"};
    }
  }
  if (facts.cached && can_be_repaired(facts.repair_of_cached)) return {Action::reuse};
  if (wheel_exists) return {Action::run, {"the repair needs libraries from the build's folders"}};
  Decision decision = decide_on_cache_miss(facts, "not built before");
  append(decision.unresolved, open_questions);
  return decision;
}

Decision decide_repair(const Facts& facts) {
  if (facts.is_handed_over) return {Action::reuse};
  // A cached repair is ignored after a build, because the libraries in the build's folders are in no key.
  if (facts.was_just_built) return {Action::run};
  if (facts.builder_repairs_alike) return {Action::share};
  if (!facts.cached) return decide_on_cache_miss(facts, "not repaired before");
  if (facts.changed_libraries.empty()) return {Action::reuse};
  return {Action::run, facts.changed_libraries};
}

}  // namespace

Decision decide(const PlannedStep& step, const Facts& facts) {
  if (step.stage == Stage::build) return decide_build(facts);
  if (step.stage == Stage::repair) return decide_repair(facts);
  if (step.stage == Stage::sdist)
    return facts.cached ? Decision{Action::reuse} : decide_on_cache_miss(facts, "not made before");
  return {facts.earlier_pass ? Action::reuse : Action::run};
}

}  // namespace wheelyard::plan
