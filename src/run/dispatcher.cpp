#include "run/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/version.hpp"
#include "packaging/distribution_name.hpp"
#include "plan/passed_tests.hpp"
#include "plan/wheel_facts.hpp"
#include "publish/sdist_file.hpp"
#include "run/leftovers.hpp"
#include "run/steps/git_warnings.hpp"
#include "run/steps/sdist.hpp"
#include "run/steps/step_environment.hpp"

namespace wheelyard::run {
namespace {

using plan::Action;
using report::Reuse;
using report::Stage;

void record_messages(const cache::CacheMessages& messages, StepLog& log) {
  for (const std::string& warning : messages.warnings) log.warn(warning);
  for (const std::string& line : messages.log_lines) log.line(line);
  log.record().saved_seconds -= messages.lost_seconds;
}

void record_earlier_pass(const report::StepRecord& earlier, report::StepRecord& record) {
  record.saved_seconds = earlier.seconds;
  record.log = earlier.log;
  record.artifacts = earlier.artifacts;
  record.probes = earlier.probes;
  record.environment = earlier.environment;
  record.installed = earlier.installed;
}

cache::CacheEntry new_entry(const StepArgs& args, const plan::Facts& facts, const fs::path& wheel) {
  const std::string file = wheel.filename().string();
  return {.slot = plan::slot_of(args.package, args.planned.stage),
          .inputs = facts.inputs,
          .file = file,
          .sha256 = file_sha256_hex(wheel),
          .size = fs::file_size(wheel),
          .seconds = args.log.elapsed(),
          .version = packaging::parse_distribution_name(file).version.to_string(),
          .warnings = args.log.record().warnings,
          .made_ms = unix_now_ms()};
}

// Listing the members of a wheel such as torch is most of the work of a run in which nothing has changed.
std::string remembered_contents(const StepArgs& args, const plan::FinishedWheel& wheel, const char* purpose,
                                std::string (*find)(const fs::path&)) {
  const lock::Sources& sources = args.resolver.sources();
  const std::string question =
      fmt::format("{}\ncontents for {} by {}", wheel.record.sha256, purpose, program_version());
  if (const auto kept = sources.remembered(question); kept && *kept && !args.request.fresh) return **kept;
  std::string contents = find(wheel.path);
  if (!contents.empty()) sources.remember(question, contents);
  return contents;
}

}  // namespace

template <typename Work>
auto Dispatcher::attempt(const StepArgs& args, const plan::Facts& facts, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    session_.caches.note_failure(plan::slot_of(args.package, args.planned.stage), facts.inputs);
    throw;
  }
}

StepResult Dispatcher::run_step(size_t index, unsigned jobs, StepLog& log) {
  const plan::PlannedStep& step = session_.plan.steps[index];
  StepArgs args{step, session_.request, wheels_for(step.package), jobs, session_.resolver, session_.workspace, log};
  args.setups = &setups_;
  try {
    return dispatch(index, args);
  } catch (const environment::SharedFileChanged& change) {
    log.warn(fmt::format("the step was done again with copies, because {}", change.what()));
  }
  log.record().probes.clear();
  log.record().excerpt.clear();
  args.may_link = false;
  return dispatch(index, args);
}

StepResult Dispatcher::dispatch(size_t index, const StepArgs& args) {
  const plan::PlannedStep& step = args.planned;
  if (step.stage == Stage::image) return run_image(args);
  if (step.stage == Stage::sdist) return sdist(args);
  if (step.stage == Stage::check) return run_check(args);
  if (step.stage == Stage::test) return test(args);
  if (step.stage == Stage::conda) return run_conda(args);
  if (step.stage == Stage::publish) return step.destination->is_pypi() ? release(args) : run_publish({args, origins_});
  if (step.action == Action::take) {
    take_source(args);
  } else if (step.action == Action::handover) {
    take_from_handover(args);
  } else if (step.stage == Stage::build) {
    build(index, args);
  } else {
    repair(index, args);
  }
  return {};
}

void Dispatcher::build(size_t index, const StepArgs& args) {
  const plan::PlannedStep& step = args.planned;
  const stack::PackageInCell& package = step.package;
  report::StepRecord& record = args.log.record();
  // However this step fails, a later stage must not find the wheel of an earlier run.
  plan::Facts facts;
  try {
    facts = facts_.gather(step);
  } catch (...) {
    session_.handover.clear(package);
    throw;
  }
  if (facts.is_handed_over) {
    take_from_handover(args);
    return facts_.note(step, facts, plan::decide(step, facts), nullptr);
  }
  session_.handover.clear(package);
  warn_if_shallow(args);

  const fs::path folder = args.workspace.built_wheel_folder(package);
  plan::Decision decision = decide_and_fetch(args, folder, facts);
  StartedBuild started;
  if (decision.action == Action::run) {
    args.log.announce(decision.reasons);
    started =
        attempt(args, facts, [&] { return start_environment(args, args.request.incremental && !args.request.fresh); });
  }
  // The key so far was a prediction. The set-up may have installed compilers, and the user may have changed a file.
  if (started.has_other_key) {
    facts = facts_.gather(step);
    decision = decide_and_fetch(args, folder, facts);
    record.reasons = decision.reasons;
    if (decision.action != Action::run) {
      started = {};
      stack::discard_folder(args.folder());
    }
  }
  StepWheel built;
  if (decision.action == Action::share) {
    const size_t builder = step.peers[*decision.peer];
    built = wheel_of_step(builder).value();
    built.builder = builder;
    record.reasons = {"from " + session_.plan.steps[builder].package.cell().id};
  } else if (decision.action == Action::reuse) {
    built = {*facts.cached, folder / facts.cached->file};
    for (const std::string& warning : built.entry.warnings) args.log.warn(warning);
  } else {
    built = attempt(args, facts, [&] { return build_anew(args, facts, started); });
    built.changes = decision.reasons;
  }
  session_.caches.set_latest(plan::slot_of(package, step.stage), built.entry);
  note_outcome(index, facts, decision, built);
  const std::scoped_lock lock(mutex_);
  build_environments_[package.id()] = std::move(started.environment);
}

Dispatcher::StartedBuild Dispatcher::start_environment(const StepArgs& args, bool keep) {
  const stack::PackageInCell& package = args.package;
  plan::Surroundings before = *facts_.description(package).surroundings;
  session_.surroundings.restamp(before);
  const fs::path stamp = args.folder() / "settings";
  const bool has_tree = keep && fs::exists(args.folder());
  const auto earlier_settings = try_read_file(stamp);

  StartedBuild started{start_build(args, keep)};
  started.has_other_key = facts_.correct(
      package, session_.surroundings.observe(package, started.environment->runner(), started.environment->values()));
  // On the host, a set-up script may well write into a folder that the build then reads.
  const stack::Build& build = package.settings->build;
  const bool may_write = build.image.empty() && !build.setup.empty();
  started.changed = filtered(session_.surroundings.restamp(before), [&](const fs::path& path) {
    return !may_write ||
           (before.in_stack_folder.has("path " + session_.surroundings.shown(path)) && fs::is_regular_file(path));
  });

  // Build tools notice edited sources, but not that their flags, their compilers or installed headers have changed.
  std::string settings = facts_.description(package).inputs.digest_without_sources();
  for (const std::string& need : package.resolved->build_closure(package.name())) {
    settings += remembered_contents(args, args.wheels.at(need), "compilers", plan::contents_for_compilers);
  }
  if (has_tree && earlier_settings != settings) {
    args.log.line("starting from a clean folder, because more than the source has changed");
    const bool had_other_key = std::exchange(started, {}).has_other_key;
    started = start_environment(args, false);
    started.has_other_key = started.has_other_key || had_other_key;
  } else {
    write_file_atomic(stamp, settings);
  }
  return started;
}

Dispatcher::StepWheel Dispatcher::build_anew(const StepArgs& args, const plan::Facts& facts,
                                             const StartedBuild& started) {
  // The first answers are kept, so a release that appears during the build does not count as one that it has seen.
  const auto ask_indexes = [&] {
    return facts_.conditions_of_requirements(args.package, started.environment->installer().open_requirements());
  };
  const plan::Description& described = facts_.description(args.package);
  const bool is_known = started.changed.empty() && described.surroundings->uncacheable.empty();
  const std::string other_inputs = is_known ? described.inputs.digest_without_sources() : "";
  const fs::path wheel =
      watch_for_missed_history(args, [&] { return run_build(args, *started.environment, other_inputs, ask_indexes); });
  write_file_atomic(stack::build_stamp_in(args.folder()), facts.inputs.key());
  if (const std::string compiler = facts.inputs.shown("compiler"); !compiler.empty()) {
    args.log.record().environment["compiler"] = compiler;
  }
  StepWheel built{new_entry(args, facts, wheel), wheel};
  built.entry.conditions = facts_.conditions_of(args.package, wheel, started.environment->may_have_read_history());
  built.entry.conditions.merge(ask_indexes());

  plan::Surroundings surroundings = *facts_.description(args.package).surroundings;
  std::vector<fs::path> changed = started.changed;
  append(changed, session_.surroundings.restamp(surroundings));
  if (!changed.empty()) {
    args.log.warn(
        fmt::format("the wheel is not cached, because {} changed while it was built; if the build writes "
                    "there, have it write under {{out}} instead",
                    session_.surroundings.shown(changed.front())));
  }
  built.is_true_to_key = changed.empty() && surroundings.uncacheable.empty();
  if (built.is_true_to_key) store(built, args.log);
  return built;
}

void Dispatcher::repair(size_t index, const StepArgs& args) {
  const plan::PlannedStep& step = args.planned;
  const stack::PackageInCell& package = step.package;
  plan::Facts facts = facts_.gather(step);
  if (facts.is_handed_over) {
    args.log.record().reused = Reuse::handover;
    return;
  }
  const StepWheel built = wheel_of_step(step.needs.front()).value();
  const plan::Decision decision = decide_and_fetch(args, args.folder(), facts);
  if (decision.action == Action::run) args.log.announce(decision.reasons);
  StepWheel repaired;
  if (decision.action == Action::share) {
    repaired = wheel_of_step(plan::repair_after(*built.builder)).value();
  } else if (decision.action == Action::reuse) {
    repaired = {*facts.cached, args.folder() / facts.cached->file};
    args.log.record().warnings = repaired.entry.warnings;
  } else {
    repaired = attempt(args, facts, [&] { return repair_anew(args, facts, built); });
    repaired.changes = decision.reasons;
    if (repaired.is_true_to_key) store(repaired, args.log);
  }
  const cache::CacheEntry& entry = repaired.entry;
  require_one_version(package, entry.version);
  session_.caches.set_latest(plan::slot_of(package, step.stage), entry);

  plan::FinishedWheel finished =
      describe_finished_wheel(args, repaired.path, entry.sha256, session_.lock_id, facts_.description(package).inputs);
  finished.record.bundled = entry.bundled;
  plan::add_machine_inputs(finished, *facts_.description(package).surroundings, built.entry);
  finished.record.external = entry.external;
  finished.record.changes = built.changes.empty() ? repaired.changes : built.changes;
  finish(args, std::move(finished));
  facts_.note_surroundings(package, entry.sha256, built.is_true_to_key);
  // If the repair did not run, the build folder may be that of a failed build, which is kept for `wheelyard shell`.
  const bool is_used_up = decision.action == Action::run || args.workspace.has_build_tree(package, built.entry.key());
  if (is_used_up && !session_.request.incremental && !entry.needs_build_tree) {
    const fs::path tree = args.workspace.build_folder(package);
    discard_if_killed(tree);
    stack::discard_folder(stack::build_stamp_in(tree));
    stack::discard_folder(tree);
  }
  note_outcome(index, facts, decision, repaired);
}

// Leaves a reused wheel in `folder`, which is otherwise empty.
plan::Decision Dispatcher::decide_and_fetch(const StepArgs& args, const fs::path& folder, plan::Facts& facts) {
  const plan::PlannedStep& step = args.planned;
  StepLog& log = args.log;
  discard_if_killed(folder);
  remove_tree(folder);
  plan::Decision decision = plan::decide(step, facts);
  // The facts come from a quick look at the caches. A fetch may find that wheel damaged, or find one in a bucket.
  if (decision.action == Action::unresolved)
    decision = {Action::run, {"its environment shows whether it must be built"}};
  const bool is_miss = decision.action == Action::run && !facts.cached && !facts.was_just_built &&
                       facts.not_from_cache.empty() && facts.inputs.unresolved().empty();
  if (decision.action == Action::reuse || is_miss) {
    cache::CacheMessages messages;
    const auto hit = session_.caches.fetch(facts.inputs.key(), folder, messages);
    record_messages(messages, log);
    if (!hit || !facts.cached || hit->entry.sha256 != facts.cached->sha256) {
      facts_.set_cached(step, hit ? std::optional(hit->entry) : std::nullopt, facts);
      decision = plan::decide(step, facts);
    }
    if (hit && decision.action == Action::reuse) {
      log.record().reused = hit->source;
      log.record().saved_seconds = hit->entry.seconds;
    } else {
      remove_tree(folder);
    }
  }
  if (decision.action == Action::share) log.record().reused = Reuse::cell;
  return decision;
}

Dispatcher::StepWheel Dispatcher::repair_anew(const StepArgs& args, const plan::Facts& facts, const StepWheel& built) {
  const std::vector<plan::PlannedStep>& steps = session_.plan.steps;
  std::vector<OtherRepair> others;
  for (const size_t peer : args.planned.peers) {
    if (const auto theirs = wheel_of_step(plan::repair_after(peer)))
      others.push_back({&steps[peer].package.cell(), theirs->path});
  }
  const std::shared_ptr<StepEnvironment> environment = take_build_environment(args.package);
  const RepairResult result = run_repair({
      .step = args,
      .built_wheel = built.path,
      .may_have_other_label =
          built.builder && !steps[*built.builder].package.settings->versioning.local_version.empty(),
      .build_environment = environment,
      .keep_build_folder = args.request.incremental || args.workspace.has_build_tree(args.package, built.entry.key()),
      .others = std::move(others),
  });
  cache::CacheEntry entry = new_entry(args, facts, result.wheel);
  entry.bundled = result.bundled;
  entry.external = result.external;
  entry.conditions = facts_.conditions_of_requirements(args.package, result.asked);
  entry.contents = plan::contents_for_dependants(result.wheel);
  entry.needs_build_tree = result.needs_build_tree || std::ranges::any_of(entry.bundled, plan::is_in_build_tree);
  if (environment && !args.request.incremental && !entry.needs_build_tree) environment->unlink_wheels();
  return {.entry = std::move(entry), .path = result.wheel, .is_true_to_key = result.may_be_cached};
}

void Dispatcher::require_one_version(const stack::PackageInCell& package, const std::string& version) {
  const stack::Versioning& rules = package.settings->versioning;
  const std::string source =
      fmt::format("{} {} {} {} {}", package.name(), session_.resolver.sources().content_id(package).value(),
                  rules.version, rules.version_file.path, rules.dated);
  const packaging::Version mine = packaging::Version::parse(version).without_local();
  const std::scoped_lock lock(mutex_);
  const auto& [first, cell] = first_versions_.try_emplace(source, mine, package.cell().id).first->second;
  if (first == mine) return;
  throw Error(fmt::format("the wheel has version {}, but the same source gave {} in {}", mine.to_string(),
                          first.to_string(), cell),
              "a run makes one version of a package: give every cell the same variables, or set 'version'");
}

void Dispatcher::store(const StepWheel& wheel, StepLog& log) {
  cache::CacheMessages messages;
  session_.caches.store(wheel.entry, wheel.path, messages);
  record_messages(messages, log);
}

void Dispatcher::take_source(const StepArgs& args) {
  const fs::path file = take_source_wheel(args);
  const plan::FinishedWheel wheel =
      describe_finished_wheel(args, file, args.resolver.sources().content_id(args.package).value(), session_.lock_id,
                              facts_.description(args.package).inputs);
  args.log.record().reused = Reuse::source;
  finish(args, wheel);
  facts_.note_existing_wheel(args.package, wheel.identity, wheel.record.version,
                             remembered_contents(args, wheel, "dependants", plan::contents_for_dependants));
}

void Dispatcher::take_from_handover(const StepArgs& args) {
  finish(args, take_handed_over_wheel(args));
  args.log.record().reused = Reuse::handover;
}

void Dispatcher::finish(const StepArgs& args, plan::FinishedWheel wheel) {
  wheel = hand_over(args, std::move(wheel));
  const std::scoped_lock lock(mutex_);
  finished_[args.package.cell().id][args.package.name()] = std::move(wheel);
}

// The wheel is kept before the facts tell of it, because another cell may then share it at once.
void Dispatcher::note_outcome(size_t index, const plan::Facts& facts, const plan::Decision& decision,
                              const StepWheel& wheel) {
  const std::scoped_lock lock(mutex_);
  step_wheels_[index] = wheel;
  facts_.note(session_.plan.steps[index], facts, decision, &wheel.entry);
}

StepResult Dispatcher::sdist(const StepArgs& args) {
  plan::Facts facts = facts_.gather(args.planned);
  const plan::Decision decision = decide_and_fetch(args, args.folder(), facts);
  StepWheel made;
  if (decision.action == Action::reuse) {
    made = {*facts.cached, args.folder() / facts.cached->file};
    args.log.record().warnings = made.entry.warnings;
  } else {
    args.log.announce(decision.reasons);
    made = attempt(args, facts, [&] { return sdist_anew(args, facts); });
    if (made.is_true_to_key) store(made, args.log);
  }
  session_.caches.set_latest(plan::slot_of(args.package, Stage::sdist), made.entry);
  StepResult result = hand_over_sdist(args, made.path, made.entry.sha256, made.entry.contents);
  stack::discard_folder(args.folder());
  return result;
}

Dispatcher::StepWheel Dispatcher::sdist_anew(const StepArgs& args, const plan::Facts& facts) {
  plan::Surroundings surroundings = *facts_.description(args.package).surroundings;
  bool has_changed = !session_.surroundings.restamp(surroundings).empty();
  cache::Inputs conditions;
  const ProvedSdist proved = make_sdist(args, [&](const Strings& requirements) {
    conditions.merge(facts_.conditions_of_requirements(args.package, requirements));
  });
  has_changed = has_changed || !session_.surroundings.restamp(surroundings).empty();
  StepWheel made{new_entry(args, facts, proved.file), proved.file};
  made.entry.conditions = facts_.conditions_of(args.package, proved.wheel, proved.may_have_read_history);
  made.entry.conditions.merge(conditions);
  made.entry.contents = publish::sdist_content_digest(proved.file);
  made.is_true_to_key = !has_changed && surroundings.uncacheable.empty() && facts.inputs.unresolved().empty();
  return made;
}

StepResult Dispatcher::test(const StepArgs& args) {
  report::StepRecord& record = args.log.record();
  const plan::Facts facts = facts_.gather(args.planned);
  if (plan::decide(args.planned, facts).action == Action::reuse) {
    record_earlier_pass(*facts.earlier_pass, record);
    return {.was_cached = true};
  }
  plan::forget_pass(args.workspace, record.id);
  StepResult result = run_test(args, facts.test_key.has_value());
  record.seconds = args.log.elapsed();
  if (facts.test_key && result.watches) {
    plan::save_pass(args.resolver, args.planned, record, *facts.test_key, *result.watches);
  }
  return result;
}

// The destination's first step does the work of all.
StepResult Dispatcher::release(const StepArgs& args) {
  const ReleaseResults& results = releases_.get(args.planned.name, [&] {
    std::vector<StepArgs> steps;
    for (const plan::PlannedStep& step : session_.plan.steps) {
      if (step.destination != args.planned.destination) continue;
      steps.push_back(
          {step, args.request, wheels_for(step.package), args.jobs, args.resolver, args.workspace, args.log});
    }
    return run_release(session_.plan, steps);
  });
  return results.at(args.planned.id);
}

plan::CellWheels Dispatcher::wheels_for(const stack::PackageInCell& package) const {
  const std::scoped_lock lock(mutex_);
  plan::CellWheels wheels = value_or(finished_, package.cell().id);
  if (!package.settings) return wheels;
  const Strings needs = package.resolved->all_needs(package.name());
  std::erase_if(wheels,
                [&](const auto& wheel) { return wheel.first != package.name() && !contains(needs, wheel.first); });
  return wheels;
}

std::optional<Dispatcher::StepWheel> Dispatcher::wheel_of_step(size_t index) const {
  const std::scoped_lock lock(mutex_);
  return step_wheels_.contains(index) ? std::optional(step_wheels_.at(index)) : std::nullopt;
}

std::shared_ptr<StepEnvironment> Dispatcher::take_build_environment(const stack::PackageInCell& package) {
  const std::scoped_lock lock(mutex_);
  return std::move(build_environments_[package.id()]);
}

}  // namespace wheelyard::run
