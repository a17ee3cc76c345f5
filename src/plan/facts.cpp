#include "plan/facts.hpp"

#include <algorithm>
#include <tuple>

#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "packaging/tag.hpp"
#include "plan/passed_tests.hpp"
#include "plan/peers.hpp"
#include "plan/wheel_facts.hpp"

namespace wheelyard::plan {
namespace {

constexpr const char* history_condition = "git history";
// A requirement follows these.
constexpr std::string_view local_offer = "what the local indexes have of ";
constexpr std::string_view remote_offer = "what the indexes have of ";

std::string machine_digest(const Surroundings& surroundings) {
  return sha256_hex(surroundings.on_machine.serialized() + surroundings.compilers.serialized() +
                    surroundings.libraries_digest);
}

// Equal bytes from other inputs may need another repair, so it covers both.
std::string built_identity(const cache::CacheEntry& entry) {
  return sha256_hex(entry.key() + entry.sha256);
}

std::optional<cache::CacheEntry> peek_if_resolved(const cache::Caches& caches, const cache::Inputs& inputs) {
  return inputs.unresolved().empty() ? caches.peek(inputs.key()) : std::nullopt;
}

// Only a repair shows whether a wheel gets its variant's label. The last one is the best guide, unless the rules for
// the version have changed since.
std::string expected_version(const cache::Inputs& inputs, const std::optional<cache::CacheEntry>& last) {
  const std::string offered = inputs.shown("version");
  return last && last->inputs.shown("version") == offered ? last->version : offered;
}

}  // namespace

cache::CacheSlot slot_of(const stack::PackageInCell& package, Stage stage) {
  return {std::string(name_of(stage)), package.name(), package.cell().id};
}

bool is_in_build_tree(const report::BundledLibrary& library) {
  return library.source.find("/.wheelyard/work/") != std::string::npos;
}

Description FactFinder::describe(WheelInputs inputs, const stack::PackageInCell& package,
                                 std::shared_ptr<const Surroundings> surroundings) const {
  if (surroundings) {
    inputs[InputKind::build_context].merge(surroundings->in_stack_folder);
    inputs[InputKind::surroundings].merge(surroundings->on_machine);
    inputs[InputKind::machine].merge(surroundings->compilers);
  }
  Description made{std::move(inputs), std::move(surroundings), caches_.latest(slot_of(package, Stage::build))};
  made.key_digest = made.inputs.digest(Use::build_key);
  made.sharing_digest = made.inputs.digest(Use::sharing);
  made.dependants_digest = made.inputs.digest(Use::dependants);
  return made;
}

const Description& FactFinder::description(const stack::PackageInCell& package) {
  if (const std::scoped_lock lock(mutex_); corrected_.contains(package.settings))
    return corrected_.at(package.settings);
  return descriptions_.get(package.id(), [&] {
    WheelInputs inputs = describe_inputs(resolver_, package);
    return describe(std::move(inputs), package,
                    package.settings->is_built() ? surroundings_.predict(package) : nullptr);
  });
}

bool FactFinder::correct(const stack::PackageInCell& package, Surroundings observed) {
  const Description& before = description(package);
  Description made =
      describe(describe_inputs(resolver_, package), package, std::make_shared<Surroundings>(std::move(observed)));
  const bool differs = made.key_digest != before.key_digest;
  const std::scoped_lock lock(mutex_);
  corrected_[package.settings] = std::move(made);
  return differs;
}

cache::Inputs FactFinder::conditions_now(const stack::PackageInCell& package, const Strings& names) {
  cache::Inputs conditions;
  if (contains(names, history_condition)) {
    std::string text = resolver_.sources().history_id(package).value_or("");
    for (const std::string& name : stack::placeholder_names(build_templates(*package.settings))) {
      if (!name.starts_with("source:")) continue;
      text += resolver_.sources().history_id(package.sibling(name.substr(name.find(':') + 1))).value_or("");
    }
    conditions.add_opaque(history_condition, text);
  }
  if (contains(names, libraries_condition)) {
    conditions.add_opaque(libraries_condition, description(package).surroundings->libraries_digest);
  }
  std::vector<cache::Inputs> offers(names.size());
  parallel_for(names.size(), names.size() < 4 ? 1 : 8, [&](size_t i) {
    const bool is_local = names[i].starts_with(local_offer);
    if (!is_local && !names[i].starts_with(remote_offer)) return;
    const std::string requirement = names[i].substr((is_local ? local_offer : remote_offer).size());
    // An index that cannot be asked is taken to be as it was.
    const auto offer = surroundings_.offer_for(package, requirement, is_local);
    offers[i].insert({names[i], offer ? sha256_hex(*offer) : ""});
  });
  for (const cache::Inputs& offer : offers) conditions.merge(offer);
  return conditions;
}

cache::Inputs FactFinder::conditions_of_requirements(const stack::PackageInCell& package, const Strings& requirements) {
  Strings names;
  for (const std::string& line : requirements) {
    names.push_back(std::string(local_offer) + line);
    // A remote index does not replace a release.
    if (line.find("===") == std::string::npos) names.push_back(std::string(remote_offer) + line);
  }
  cache::Inputs conditions = conditions_now(package, names);
  for (const std::string& name : conditions.unresolved()) conditions.add_opaque(name, "unknown");
  return conditions;
}

cache::Inputs FactFinder::conditions_of(const stack::PackageInCell& package, const fs::path& wheel, bool read_history) {
  Strings names;
  if (read_history) names.emplace_back(history_condition);
  if (holds_copy_of(wheel, description(package).surroundings->libraries)) names.emplace_back(libraries_condition);
  return conditions_now(package, names);
}

void FactFinder::note_surroundings(const stack::PackageInCell& package, const std::string& identity, bool are_known) {
  write_file_atomic(workspace_.surroundings_stamp(package),
                    identity + (are_known ? machine_digest(*description(package).surroundings) : ""));
}

// Another machine has other compilers and need not have the SDK, so this is asked only where the wheel was made.
bool FactFinder::has_other_surroundings(const stack::PackageInCell& package, const std::string& identity) {
  const Surroundings& now = *description(package).surroundings;
  const std::string stamp = try_read_file(workspace_.surroundings_stamp(package)).value_or("");
  return stamp.starts_with(identity) && now.on_machine.unresolved().empty() && stamp != identity + machine_digest(now);
}

std::shared_ptr<const FactFinder::Status> FactFinder::status_of(const stack::PackageInCell& package) const {
  const std::scoped_lock lock(mutex_);
  const auto found = statuses_.find(package.settings);
  return found == statuses_.end() ? std::make_shared<Status>() : found->second;
}

void FactFinder::set_status(const stack::PackageInCell& package, Status status) {
  const std::scoped_lock lock(mutex_);
  statuses_[package.settings] = std::make_shared<Status>(std::move(status));
}

void FactFinder::add_need_wheels(const stack::PackageInCell& package, const Strings& needs, Facts& facts) const {
  for (const std::string& name : needs) {
    const auto need = status_of(package.sibling(name));
    const std::string input = "wheel of " + name;
    facts.inputs.add_unresolved(input);
    facts.inputs.add(input, need->finished.identity);
    if (need->finished.is_certain) facts.wheels_to_be_made[input] = name;
  }
}

Facts FactFinder::gather(const PlannedStep& step) {
  if (step.stage == Stage::test) return gather_for_test(step);
  if (step.stage == Stage::sdist) return gather_for_sdist(step);
  if (step.stage == Stage::build) return gather_for_build(step);
  const auto status = status_of(step.package);
  if (status->is_handed_over) return {.is_handed_over = true};
  Facts facts = gather_for_repair(step.package, *status);
  facts.last_used = facts.cached ? facts.cached : caches_.latest(slot_of(step.package, Stage::repair));
  return facts;
}

void FactFinder::set_cached(const PlannedStep& step, std::optional<cache::CacheEntry> entry, Facts& facts) {
  facts.cached = std::move(entry);
  if (!facts.cached) return;
  if (step.stage == Stage::repair) {
    facts.changed_libraries = changed_libraries(step.package, *facts.cached);
    return;
  }
  const cache::Inputs& conditions = facts.cached->conditions;
  facts.not_from_cache =
      conditions_now(step.package, mapped(conditions.parts(), &cache::Inputs::Part::name)).changes_since(conditions);
  if (!facts.not_from_cache.empty()) return facts.cached.reset();
  if (step.stage == Stage::sdist) return;
  // Another cell may have stored the entry.
  cache::CacheSlot slot = facts.cached->slot;
  slot.stage = name_of(Stage::repair);
  const auto last_repair = caches_.latest(slot);
  const Status built{.key = facts.cached->key(), .built = {built_identity(*facts.cached)}};
  facts.repair_of_cached = repair_facts(step.package, built, last_repair && last_repair->needs_build_tree);
}

FactFinder::Status FactFinder::status_before_build(const stack::PackageInCell& package, const cache::Inputs& inputs) {
  const Description& own = description(package);
  Status status{.key_digest = own.key_digest, .sharing_digest = own.sharing_digest};
  const Strings needs = package.resolved->build_closure(package.name());
  size_t wheels_to_be_made = 0;
  for (const std::string& name : needs) {
    const auto need = status_of(package.sibling(name));
    status.key_digest += need->finished.name();
    status.sharing_digest += need->release;
    if (need->finished.identity.empty() && !need->finished.maker.empty()) ++wheels_to_be_made;
  }
  const size_t unresolved = inputs.unresolved().size();
  if (unresolved == 0) status.key = inputs.key();
  // Two cells may resolve any other input differently.
  if (unresolved > wheels_to_be_made) status.key_digest.clear();
  return status;
}

Facts FactFinder::gather_for_build(const PlannedStep& step) {
  const stack::PackageInCell& package = step.package;
  if (is_handed_over(package)) return {.is_handed_over = true};
  const Description& own = description(package);
  Facts facts{.inputs = own.inputs.select(Use::build_key), .last_used = own.last_build};
  add_need_wheels(package, package.resolved->build_closure(package.name()), facts);
  if (request_.fresh) facts.not_from_cache = {"--fresh"};
  if (const std::string& why = own.surroundings->uncacheable; !why.empty())
    facts.not_from_cache = {"not cacheable: " + why};
  if (facts.not_from_cache.empty()) set_cached(step, peek_if_resolved(caches_, facts.inputs), facts);
  if (step.peers.empty()) return facts;

  const Status mine = status_before_build(package, facts.inputs);
  for (const size_t index : step.peers) {
    const stack::PackageInCell& peer = plan_.steps[index].package;
    Status theirs = *status_of(peer);
    PeerFacts& about = facts.peers.emplace_back();
    about.cell = peer.cell().id;
    about.has_same_key = !mine.key_digest.empty() && theirs.key_digest == mine.key_digest;
    about.has_same_inputs = theirs.sharing_digest == mine.sharing_digest && needs_look_alike(package, peer);
    if (!theirs.file.empty()) {
      about.tags_fit =
          wheel_serves(theirs.file, peer.cell(), package.cell()) && !has_wrong_label(package, peer, theirs.file);
    }
    theirs.builder = peer;
    theirs.was_built_here = false;
    about.repair = repair_facts(package, theirs, theirs.needs_build_tree);
  }
  return facts;
}

bool FactFinder::needs_look_alike(const stack::PackageInCell& package, const stack::PackageInCell& peer) const {
  return std::ranges::all_of(package.resolved->build_closure(package.name()), [&](const std::string& name) {
    const std::string mine = status_of(package.sibling(name))->contents;
    const std::string theirs = status_of(peer.sibling(name))->contents;
    return mine.empty() || theirs.empty() || mine == theirs;
  });
}

// A build that took its variant's label may have written it into the code too. That matters if the finished wheels are
// to have labels; otherwise one file must serve all variants.
bool FactFinder::has_wrong_label(const stack::PackageInCell& package, const stack::PackageInCell& peer,
                                 const std::string& file) {
  const std::string& label = peer.settings->versioning.local_version;
  const auto name = packaging::WheelName::try_parse(file);
  if (label.empty() || label == package.settings->versioning.local_version || !name || name->version.local.empty())
    return false;
  const auto has_label = [&](const std::string& need) {
    const stack::Settings* settings = package.resolved->find(need);
    return settings != nullptr && !settings->versioning.local_version.empty();
  };
  return std::ranges::any_of(package.settings->run_needs, has_label) || resolver_.metadata_differs_by_variant(package);
}

// A job that builds one package takes the wheels of its needs from the handover, if they are still right.
bool FactFinder::is_handed_over(const stack::PackageInCell& package) {
  if (!request_.lock || !is_only_needed(request_, package)) return false;
  const auto wheel = handover_.wheel(package);
  if (!wheel || wheel->incremental || !wheel->was_made_from(description(package).inputs) ||
      has_other_surroundings(package, wheel->identity) ||
      !difference_between(handover_.lock(wheel->lock), resolver_.lock()).empty()) {
    return false;
  }
  return std::ranges::all_of(wheel->needs, [&](const auto& need) {
    const auto& [name, identity] = need;
    return package.resolved->find(name) && status_of(package.sibling(name))->finished.identity == identity;
  });
}

RepairFacts FactFinder::repair_facts(const stack::PackageInCell& package, const Status& built, bool needs_build_tree) {
  // A script may read anything that the build has left.
  if (!needs_build_tree && package.settings->repair.scripts().empty()) return {};
  const Facts repair = gather_for_repair(package, built);
  return {.needs_build_tree = true,
          .has_build_tree = workspace_.has_build_tree(package, built.key),
          .is_done = repair.builder_repairs_alike || (repair.cached && repair.changed_libraries.empty())};
}

Facts FactFinder::gather_for_repair(const stack::PackageInCell& package, const Status& status) {
  Facts facts{.inputs = description(package).inputs.select(Use::repair_key), .was_just_built = status.was_built_here};
  const std::string built = "built wheel";
  facts.inputs.add_unresolved(built);
  facts.inputs.add(built, status.built.identity);
  if (status.built.is_certain) facts.wheels_to_be_made[built] = package.name();
  add_need_wheels(package, package.resolved->run_closure(package.name()), facts);
  facts.builder_repairs_alike = status.builder && repairs_alike(package, *status.builder);
  // Comparing the libraries reads them all, so it is not done for a wheel that would not be used.
  if (facts.was_just_built || facts.builder_repairs_alike) return facts;
  facts.cached = peek_if_resolved(caches_, facts.inputs);
  if (facts.cached) facts.changed_libraries = changed_libraries(package, *facts.cached);
  return facts;
}

bool FactFinder::repairs_alike(const stack::PackageInCell& package, const stack::PackageInCell& builder) {
  if (status_of(builder)->finished.name().empty() ||
      description(builder).inputs.digest(Use::recipe) != description(package).inputs.digest(Use::recipe)) {
    return false;
  }
  return std::ranges::all_of(package.resolved->run_closure(package.name()), [&](const std::string& name) {
    const std::string release = status_of(package.sibling(name))->release;
    return !release.empty() && builder.resolved->find(name) && status_of(builder.sibling(name))->release == release;
  });
}

Strings FactFinder::changed_libraries(const stack::PackageInCell& package, const cache::CacheEntry& repaired) {
  const cache::Inputs& conditions = repaired.conditions;
  Strings changed =
      conditions_now(package, mapped(conditions.parts(), &cache::Inputs::Part::name)).changes_since(conditions);
  for (const report::BundledLibrary& library : repaired.bundled) {
    // The build's key covers what the build made.
    if (is_in_build_tree(library)) continue;
    const fs::path path = host_path_of(package.settings->build, library.source, workspace_.root());
    std::error_code error;
    if (!path.empty() && (!fs::is_regular_file(path, error) || file_sha256_hex(path) != library.sha256)) {
      changed.push_back("bundled library " + library.source + " changed");
    }
  }
  return changed;
}

Facts FactFinder::gather_for_test(const PlannedStep& step) {
  const auto identity_of = [&](const auto& name) { return status_of(step.package.sibling(name))->finished.identity; };
  const Strings wheels = mapped(step.package.with_run_needs(), identity_of);
  if (contains(wheels, "")) return {};
  Facts facts{.test_key = test_key(request_, resolver_, step, wheels)};
  if (facts.test_key && !request_.fresh) facts.earlier_pass = find_pass(workspace_, step, *facts.test_key, stamper_);
  return facts;
}

void FactFinder::note(const PlannedStep& step, const Facts& facts, const Decision& decision,
                      const cache::CacheEntry* entry) {
  const stack::PackageInCell& package = step.package;
  if (facts.is_handed_over) {
    if (step.stage == Stage::repair) return;
    const FinishedWheel wheel = handover_.wheel(package).value();
    return finish(package, {.is_handed_over = true,
                            .finished = {wheel.identity},
                            .version = wheel.record.version,
                            .contents = contents_for_dependants(wheel.path)});
  }
  const Wheel to_be_made{.maker = step.id, .is_certain = decision.action == Action::run};
  if (step.stage == Stage::build) {
    Status status = status_before_build(package, facts.inputs);
    status.was_built_here = decision.action == Action::run;
    if (decision.peer) {
      status.builder = plan_.steps[step.peers[*decision.peer]].package;
      const auto theirs = status_of(*status.builder);
      std::tie(status.key, status.file, status.built) = std::tie(theirs->key, theirs->file, theirs->built);
    } else {
      status.file = entry ? entry->file : facts.last_used ? facts.last_used->file : "";
      status.built = entry ? Wheel{built_identity(*entry)} : to_be_made;
    }
    return set_status(package, std::move(status));
  }

  Status status = *status_of(package);
  if (decision.action == Action::share) {
    const auto theirs = status_of(*status.builder);
    std::tie(status.finished, status.version, status.needs_build_tree, status.contents) =
        std::tie(theirs->finished, theirs->version, theirs->needs_build_tree, theirs->contents);
  } else {
    status.finished = entry ? Wheel{entry->sha256} : to_be_made;
    status.version = entry ? entry->version : expected_version(facts.inputs, facts.last_used);
    status.contents = entry ? entry->contents : "";
    status.needs_build_tree = entry ? entry->needs_build_tree : facts.last_used && facts.last_used->needs_build_tree;
  }
  finish(package, std::move(status));
}

void FactFinder::note_existing_wheel(const stack::PackageInCell& package, const std::string& identity,
                                     const std::string& version, const std::string& contents) {
  finish(package, {.finished = {identity}, .version = version, .contents = contents});
}

void FactFinder::finish(const stack::PackageInCell& package, Status status) {
  std::string text = description(package).dependants_digest + status.version;
  for (const std::string& name :
       package.settings->is_built() ? package.resolved->build_closure(package.name()) : Strings()) {
    text += status_of(package.sibling(name))->release;
  }
  status.release = sha256_hex(text);
  set_status(package, std::move(status));
}

}  // namespace wheelyard::plan
