#include "run/publish_stage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/process/process.hpp"
#include "ci_host/ci_host.hpp"
#include "publish/conda/package.hpp"
#include "publish/index/upkeep.hpp"
#include "publish/publish.hpp"
#include "run/conda_stage.hpp"
#include "source/git_command.hpp"

namespace wheelyard::run {
namespace {

// Outside CI, the checkout tells the branch and the tags.
std::optional<std::string> why_not_due(const stack::Stack& stack, const stack::Conditions& when) {
  ci_host::Trigger trigger = ci_host::CiHost::detect().trigger();
  if (trigger.is_pull_request()) return "a pull request never publishes";
  const auto unmet = [&](const ci_host::Trigger& tried) { return when.unmet(stack.choices.channel, tried); };
  if (!trigger.event.empty() || !unmet(trigger) || !find_program("git")) return unmet(trigger);
  for (const std::string& tag : split_lines(source::ask_git(stack.root, {"tag", "--points-at", "HEAD"}).value_or(""))) {
    ci_host::Trigger tagged = trigger;
    tagged.tag = tag;
    if (!unmet(tagged)) return std::nullopt;
  }
  trigger.branch = source::ask_git(stack.root, {"branch", "--show-current"}).value_or("");
  return unmet(trigger);
}

// The check, the tests and the conda build of the unit, which has a wheel.
Verdict verdict_with_conda(const RunContext& run, const stack::PackageInCell& unit, bool needs_conda) {
  Verdict verdict = run.verdict(unit);
  if (!unit.settings->conda.enabled) return verdict;
  const auto conda = run.handover.result(unit, "conda", run.subject(unit));
  if (conda && conda->state == report::State::failed) {
    (conda->allowed_failure ? verdict.allowed_failures : verdict.failed).emplace_back("conda");
  } else if (needs_conda && (!conda || conda->state == report::State::interrupted)) {
    verdict.missing.emplace_back("conda");
  }
  return verdict;
}

// Why the cell is not published, if that is for a reason that the run has shown already or that the stack file
// expects. Throws for any other.
std::optional<std::string> why_withheld(const StepContext& step) {
  const RunContext& run = step.run;
  const stack::Destination& destination = *step.planned.destination;
  const stack::ResolvedCell& cell = *step.unit.resolved;
  Strings gave_up;
  Strings unproven;
  for (const std::string& name : step.planned.cell->packages) {
    const stack::PackageInCell unit = step.unit.sibling(name);
    if (unit.settings->source_only) continue;
    const bool is_blocked =
        std::ranges::any_of(cell.all_needs(name), [&](const auto& need) { return contains(gave_up, need); });
    if (!run.products.find(unit.id())) {
      if (!destination.allow_failures || !(is_blocked || unit.settings->build.allow_failure))
        return name + " was not built";
      gave_up.push_back(name);
      continue;
    }
    const Verdict verdict = verdict_with_conda(run, unit, destination.kind == "conda");
    const auto fault = [&](const Strings& titles, std::string_view what) {
      return fmt::format("{} of {} {}", titles[0], name, what);
    };
    if (!verdict.failed.empty()) {
      if (run.request.stages.check || run.request.stages.test) return fault(verdict.failed, "failed");
      throw Error(fault(verdict.failed, "failed in an earlier run"), "see that run's log");
    }
    if (!verdict.allowed_failures.empty()) {
      if (!destination.allow_failures)
        return fault(verdict.allowed_failures, "failed, and 'allow-failures' is not set");
      gave_up.push_back(name);
    } else if (!verdict.missing.empty() && !is_blocked) {
      unproven.push_back(fault(verdict.missing, "has not run on this wheel"));
    }
    if (!verdict.skipped.empty() && !destination.allow_skipped_tests) {
      return fault(verdict.skipped, "was skipped, and 'allow-skipped-tests' is not set");
    }
  }
  publish::refuse_if_any("the cell is not proven", unproven,
                         "run that stage too, or copy the .wheelyard/handover of the run that did");
  return std::nullopt;
}

// The cell's packages that go to the destination, with their wheels.
std::vector<std::pair<stack::PackageInCell, plan::FinishedWheel>> published_units(const RunContext& run,
                                                                                  const plan::PlannedStep& step) {
  const stack::Destination& destination = *step.destination;
  std::vector<std::pair<stack::PackageInCell, plan::FinishedWheel>> units;
  for (const std::string& name : step.cell->packages) {
    const stack::PackageInCell unit = step.unit.sibling(name);
    const auto product = run.products.find(unit.id());
    if (product && destination.takes(*unit.settings)) units.emplace_back(unit, *product);
  }
  return units;
}

// First the lock, for a rerun. Then the sources and settings, for a package that keeps its version from one night to
// the next: built again, it has other bytes and another lock, and would otherwise hold back its cell for good.
std::string published_origin(const RunContext& run, const stack::PackageInCell& unit,
                             const plan::FinishedWheel& product) {
  // Variants that share a name must not pass for each other. A pure wheel is the same in all of them.
  const std::string variant = product.record.tag.ends_with("-any") ? "" : unit.cell().variant;
  const auto digest = [&](const std::string& text) { return sha256_hex(text + variant).substr(0, 32); };
  Strings recipes = {product.recipe};
  for (const auto& [name, identity] : product.needs) {
    const plan::FinishedWheel need = run.products.find(unit.sibling(name).id()).value();
    recipes.insert(recipes.end(), {need.recipe, need.record.version});
  }
  return digest(product.origin) + (contains(recipes, "") ? "" : " " + digest(join(recipes, " ")));
}

publish::PublishOptions publish_options(const StepContext& step, const std::string& to) {
  const stack::Destination& destination = *step.planned.destination;
  publish::PublishOptions options;
  options.on_existing = publish::on_existing_named(destination.on_existing, publish::OnExisting::skip_set);
  options.store = {destination.endpoint, destination.acl};
  options.max_size = destination.max_size;
  if (publish::service_of(to) == publish::Service::pypi) {
    options.index_url = destination.url.text(step.run.request.stack.placeholders(step.unit.cell()));
  }
  return options;
}

void record_publication(StepContext& step, const std::string& to, const publish::PublishResult& result) {
  using Status = publish::Outcome::Status;
  for (const std::string& warning : result.warnings) step.warn(warning);
  for (const publish::Outcome& file : result.files) {
    step.log()->line(fmt::format("{} {}", file.status_name(), file.name));
    if (file.uploads()) step.record.outputs.push_back(mask_secrets(to + (to.ends_with('/') ? "" : "/") + file.name));
    if (file.status == Status::skipped) step.skip(file.reason + "; --respin N publishes the cell under new names");
  }
  if (result.count(Status::present) == result.files.size()) step.record.reasons = {"already published"};
}

void prune_destination(StepContext& step, const std::string& to) {
  const stack::Destination& destination = *step.planned.destination;
  const publish::PruneResult pruned = with_context("the cell is published, but pruning failed", [&] {
    return publish::prune(*store::open_store(to, {destination.endpoint, destination.acl}),
                          {destination.keep, destination.grace});
  });
  for (const std::string& name : pruned.unlisted) step.log()->line("unlisted " + name);
  for (const std::string& name : pruned.deleted) step.log()->line("deleted " + name);
}

}  // namespace

void publish_step(StepContext& step) {
  const RunContext& run = step.run;
  const stack::Destination& destination = *step.planned.destination;
  const stack::Cell& cell = step.unit.cell();
  if (const auto why = why_not_due(run.request.stack, destination.when)) return step.skip(*why);
  if (const auto why = why_withheld(step)) return step.skip(*why);

  const std::string to = run.request.stack.destination_of(destination, cell);
  publish::PublishOptions options = publish_options(step, to);
  std::vector<fs::path> files;
  for (const auto& [unit, product] : published_units(run, step.planned)) {
    if (product.incremental)
      throw Error(product.record.file + " comes from an incremental build", "publish from a clean build");
    for (const fs::path& file :
         destination.kind == "conda" ? conda_packages_of(run, unit) : std::vector{product.path}) {
      files.push_back(file);
      options.origins[file.filename().string()] = published_origin(run, unit, product);
    }
    // Only a whole cell says that the lock is good.
    if (run.request.packages.empty())
      options.lock = {product.lock, stack::format_lock(run.handover.lock(product.lock)), cell.id};
  }
  if (files.empty()) return step.skip("the cell has nothing for this destination");

  step.announce({});
  record_publication(step, to, publish::publish_files(files, to, options));
  if (destination.keep != 0 && step.record.state == report::State::passed) prune_destination(step, to);
}

void add_published_install_lines(const RunContext& run, report::RunRecord& record) {
  Strings seen;
  for (const plan::PlannedStep& step : run.plan.steps) {
    if (step.stage != report::Stage::publish || step.destination->url.empty()) continue;
    const auto result = std::ranges::find(record.steps, step.id, &report::StepRecord::id);
    const stack::Cell& cell = step.unit.cell();
    const std::string id = step.name + "/" + cell.variant;
    if (result == record.steps.end() || result->state != report::State::passed || contains(seen, id)) continue;
    seen.push_back(id);
    const bool is_conda = step.destination->kind == "conda";
    Strings words = is_conda ? Strings{"conda", "install", "-c"} : Strings{"pip", "install", "--extra-index-url"};
    words.push_back(step.destination->url.text(run.request.stack.placeholders(cell)));
    for (const auto& [unit, product] : published_units(run, step)) {
      if (!is_conda) words.push_back(product.record.distribution + "==" + product.record.version);
      for (const fs::path& file : is_conda ? conda_packages_of(run, unit) : std::vector<fs::path>()) {
        const publish::CondaPackage package = publish::read_conda_package(file);
        add_unique(words, package.name + "=" + package.version + "=" + package.build);
      }
    }
    record.install.push_back({cell.variant, mask_secrets(command_for_user(words))});
  }
}

}  // namespace wheelyard::run
