#include "run/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/hash.hpp"
#include "plan/passed_tests.hpp"
#include "run/leftovers.hpp"
#include "run/steps/build.hpp"
#include "run/steps/check.hpp"
#include "run/steps/conda.hpp"
#include "run/steps/finished_wheel.hpp"
#include "run/steps/image.hpp"
#include "run/steps/publish.hpp"
#include "run/steps/repair.hpp"
#include "run/steps/take_wheel.hpp"
#include "run/steps/test.hpp"

namespace wheelyard::run {
namespace {

using plan::Action;
using report::Reuse;
using report::Stage;

void record_result(StepResult result, report::StepRecord& record) {
  record.outputs = std::move(result.outputs);
  record.findings = std::move(result.findings);
  record.reasons = result.skipped.empty() ? result.reasons : Strings{mask_secrets(result.skipped)};
  if (!result.skipped.empty()) record.state = report::State::skipped;
  if (result.failure) throw *result.failure;
}

void record_messages(const cache::CacheMessages& messages, StepLog& log) {
  for (const std::string& warning : messages.warnings) log.warn(warning);
  for (const std::string& line : messages.log_lines) log.line(line);
  log.record().saved_seconds -= messages.lost_seconds;
}

void record_earlier_pass(const report::StepRecord& earlier, report::StepRecord& record) {
  record.reused = Reuse::cache;
  record.saved_seconds = earlier.seconds;
  record.log = earlier.log;
  record.artifacts = earlier.artifacts;
  record.probes = earlier.probes;
  record.environment = earlier.environment;
  record.installed = earlier.installed;
}

cache::CacheEntry new_entry(const plan::PlannedStep& step, const plan::Facts& facts, const fs::path& wheel,
                            StepLog& log) {
  const std::string file = wheel.filename().string();
  return {.slot = plan::slot_of(step.package, step.stage),
          .inputs = facts.inputs,
          .file = file,
          .sha256 = file_sha256_hex(wheel),
          .size = fs::file_size(wheel),
          .seconds = log.elapsed(),
          .version = packaging::WheelName::parse(file).version.to_string(),
          .warnings = log.record().warnings};
}

void discard_build_tree(const fs::path& folder) {
  discard_if_killed(folder);
  stack::discard_folder(stack::build_stamp_in(folder));
  stack::discard_folder(folder);
}

}  // namespace

void Dispatcher::run_step(size_t index, unsigned jobs, StepLog& log) {
  static const std::map<Stage, void (Dispatcher::*)(size_t, const StepArgs&)> stages{
      {Stage::image, &Dispatcher::image},    {Stage::build, &Dispatcher::build}, {Stage::repair, &Dispatcher::repair},
      {Stage::check, &Dispatcher::check},    {Stage::test, &Dispatcher::test},   {Stage::conda, &Dispatcher::conda},
      {Stage::publish, &Dispatcher::publish}};
  const plan::PlannedStep& step = session_.plan.steps[index];
  const StepArgs args{step.id, step.package, wheels_for(step.package), jobs, session_.resolver, session_.workspace,
                      log};
  if (step.action == Action::take) return take_source(args);
  if (step.action == Action::handover) return take_from_handover(args);
  (this->*stages.at(step.stage))(index, args);
}

void Dispatcher::image(size_t index, const StepArgs& args) {
  const ImageResult result = run_image({args, *session_.plan.steps[index].environment, session_.request.publish});
  if (result.was_there) args.log.record().reused = Reuse::cache;
  args.log.record().outputs = result.pushed;
  const std::scoped_lock lock(mutex_);
  outputs_.images[index] = result.image;
}

void Dispatcher::build(size_t index, const StepArgs& args) {
  const plan::PlannedStep& step = session_.plan.steps[index];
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

  const fs::path folder = args.workspace.built_wheel_folder(package);
  const plan::Decision decision = decide_and_fetch(step, folder, facts, args.log);
  StepWheel built;
  std::shared_ptr<StepEnvironment> environment;
  if (decision.action == Action::share) {
    const stack::PackageInCell& builder = session_.plan.steps[step.peers[*decision.peer]].package;
    built = find(built_, builder).value();
    built.builder = builder;
    record.reasons = {"from " + builder.cell().id};
  } else if (decision.action == Action::reuse) {
    built = {*facts.cached, folder / facts.cached->file};
  } else {
    const BuildResult result = run_build({args, facts.inputs.key(), session_.request.incremental});
    environment = result.environment;
    if (const std::string compiler = facts.inputs.shown("compiler"); !compiler.empty())
      record.environment["compiler"] = compiler;
    built = {new_entry(step, facts, result.wheel, args.log), result.wheel, decision.reasons};
    store(built, args.log);
  }
  session_.caches.set_latest(plan::slot_of(package, step.stage), built.entry);
  facts_.note(step, facts, decision, &built.entry);
  const std::scoped_lock lock(mutex_);
  built_[package.id()] = std::move(built);
  build_environments_[package.id()] = std::move(environment);
}

void Dispatcher::repair(size_t index, const StepArgs& args) {
  const plan::PlannedStep& step = session_.plan.steps[index];
  const stack::PackageInCell& package = step.package;
  plan::Facts facts = facts_.gather(step);
  if (facts.is_handed_over) {
    args.log.record().reused = Reuse::handover;
    return;
  }
  const StepWheel built = find(built_, package).value();
  const plan::Decision decision = decide_and_fetch(step, args.folder(), facts, args.log);
  StepWheel repaired;
  if (decision.action == Action::share) {
    repaired = find(repaired_, *built.builder).value();
  } else if (decision.action == Action::reuse) {
    repaired = {*facts.cached, args.folder() / facts.cached->file};
    args.log.record().warnings = repaired.entry.warnings;
  } else {
    repaired = repair_anew(step, args, facts, built);
    repaired.changes = decision.reasons;
    store(repaired, args.log);
  }
  const cache::CacheEntry& entry = repaired.entry;
  require_one_version(package, entry.version);
  session_.caches.set_latest(plan::slot_of(package, step.stage), entry);

  plan::FinishedWheel finished = describe(args, repaired.path, entry.sha256);
  finished.record.bundled = entry.bundled;
  finished.record.external = entry.external;
  finished.record.changes = built.changes.empty() ? repaired.changes : built.changes;
  finish(args, std::move(finished));
  // If the repair did not run, the build folder may be that of a failed build, which is kept for `wheelyard shell`.
  const bool is_used_up = decision.action == Action::run || args.workspace.has_build_tree(package, built.entry.key());
  if (is_used_up && !session_.request.incremental && !entry.needs_build_tree) {
    discard_build_tree(args.workspace.build_folder(package));
  }
  facts_.note(step, facts, decision, &entry);
  const std::scoped_lock lock(mutex_);
  repaired_[package.id()] = std::move(repaired);
}

// Leaves a reused wheel in `folder`, which is otherwise empty.
plan::Decision Dispatcher::decide_and_fetch(const plan::PlannedStep& step, const fs::path& folder, plan::Facts& facts,
                                            StepLog& log) {
  discard_if_killed(folder);
  remove_tree(folder);
  plan::Decision decision = plan::decide(step, facts);
  // The facts come from a quick look at the caches. A fetch may find that wheel damaged, or find one in a bucket.
  const bool is_miss = decision.action == Action::run && !facts.cached && !facts.was_just_built;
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
  if (decision.action == Action::run) log.announce(decision.reasons);
  return decision;
}

Dispatcher::StepWheel Dispatcher::repair_anew(const plan::PlannedStep& step, const StepArgs& args,
                                              const plan::Facts& facts, const StepWheel& built) {
  std::vector<OtherRepair> others;
  for (const size_t index : step.peers) {
    const stack::PackageInCell& peer = session_.plan.steps[index].package;
    if (const auto theirs = find(repaired_, peer)) others.push_back({&peer.cell(), theirs->path});
  }
  const RepairResult result = run_repair({
      .step = args,
      .built_wheel = built.path,
      .may_have_other_label = built.builder && !built.builder->settings->versioning.local_version.empty(),
      .build_environment = take_build_environment(step.package),
      .keep_build_folder =
          session_.request.incremental || args.workspace.has_build_tree(step.package, built.entry.key()),
      .others = std::move(others),
  });
  cache::CacheEntry entry = new_entry(step, facts, result.wheel, args.log);
  entry.bundled = result.bundled;
  entry.external = result.external;
  entry.needs_build_tree = std::ranges::any_of(entry.bundled, plan::is_in_build_tree);
  return {std::move(entry), result.wheel};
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
  const plan::FinishedWheel wheel = describe(args, file, args.resolver.sources().content_id(args.package).value());
  args.log.record().reused = Reuse::source;
  finish(args, wheel);
  facts_.note_existing_wheel(args.package, wheel.identity, wheel.record.version);
}

void Dispatcher::take_from_handover(const StepArgs& args) {
  const plan::FinishedWheel wheel = take_handed_over_wheel(args);
  args.log.record().reused = Reuse::handover;
  finish(args, wheel);
}

plan::FinishedWheel Dispatcher::describe(const StepArgs& args, const fs::path& wheel, const std::string& sha256) {
  return describe_finished_wheel(
      {args, wheel, sha256, facts_.description(args.package).inputs, session_.lock_id, session_.request.incremental});
}

void Dispatcher::finish(const StepArgs& args, plan::FinishedWheel wheel) {
  wheel = hand_over(args, std::move(wheel), session_.request.respin);
  const std::scoped_lock lock(mutex_);
  outputs_.wheels[args.package.cell().id][args.package.name()] = std::move(wheel);
}

void Dispatcher::check(size_t /*index*/, const StepArgs& args) {
  record_result(run_check(args), args.log.record());
}

void Dispatcher::test(size_t index, const StepArgs& args) {
  const plan::PlannedStep& step = session_.plan.steps[index];
  report::StepRecord& record = args.log.record();
  const plan::Facts facts = facts_.gather(step);
  if (plan::decide(step, facts).action == Action::reuse) return record_earlier_pass(*facts.earlier_pass, record);
  plan::forget_pass(args.workspace, step.id);
  record_result(run_test({args, *step.test}), record);
  record.seconds = args.log.elapsed();
  if (facts.test_key) plan::save_pass(args.workspace, record, *facts.test_key);
}

void Dispatcher::conda(size_t /*index*/, const StepArgs& args) {
  record_result(run_conda({args, session_.request.incremental}), args.log.record());
}

void Dispatcher::publish(size_t index, const StepArgs& args) {
  const plan::PlannedStep& step = session_.plan.steps[index];
  const stack::Request& request = session_.request;
  const PublishStepResult result = run_publish({.step = args,
                                                .destination = *step.destination,
                                                .packages = step.cell->packages,
                                                .is_whole_cell = request.packages.empty(),
                                                .has_run_tests = request.stages.check || request.stages.test,
                                                .origins = origins_});
  record_result(result.step, args.log.record());
  const std::scoped_lock lock(mutex_);
  if (!result.install_command.empty()) outputs_.install_commands[index] = result.install_command;
}

plan::CellWheels Dispatcher::wheels_for(const stack::PackageInCell& package) const {
  const std::scoped_lock lock(mutex_);
  const auto of_cell = outputs_.wheels.find(package.cell().id);
  if (of_cell == outputs_.wheels.end()) return {};
  if (!package.settings) return of_cell->second;
  const Strings needs = package.resolved->all_needs(package.name());
  plan::CellWheels wheels;
  for (const auto& [name, wheel] : of_cell->second) {
    if (name == package.name() || contains(needs, name)) wheels.emplace(name, wheel);
  }
  return wheels;
}

std::optional<Dispatcher::StepWheel> Dispatcher::find(const StepWheels& wheels,
                                                      const stack::PackageInCell& package) const {
  const std::scoped_lock lock(mutex_);
  const auto found = wheels.find(package.id());
  return found == wheels.end() ? std::nullopt : std::optional(found->second);
}

std::shared_ptr<StepEnvironment> Dispatcher::take_build_environment(const stack::PackageInCell& package) {
  const std::scoped_lock lock(mutex_);
  return std::move(build_environments_[package.id()]);
}

}  // namespace wheelyard::run
