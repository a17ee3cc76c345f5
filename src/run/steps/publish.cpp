// The publish stage: publishes one cell to one destination, if the destination's conditions hold and the cell passed.

#include "run/steps/publish.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/io/hash.hpp"
#include "base/process/process.hpp"
#include "ci_host/ci_host.hpp"
#include "publish/conda/package.hpp"
#include "publish/index/upkeep.hpp"
#include "publish/publish.hpp"
#include "run/install_words.hpp"
#include "source/git_command.hpp"

namespace wheelyard::run {
namespace {

// The package must have a wheel.
plan::Verdict verdict_with_conda(const StepArgs& step, const stack::PackageInCell& package, bool needs_conda) {
  plan::Verdict verdict = step.handover.verdict(package, step.wheels, step.resolver);
  if (!package.settings->conda.enabled) return verdict;
  const auto conda = step.handover.result(package, "conda", plan::digest_of_wheels(package, step.wheels));
  if (conda && conda->state == report::State::failed) {
    (conda->allowed_failure ? verdict.allowed_failures : verdict.failed).emplace_back("conda");
  } else if (needs_conda && (!conda || conda->state == report::State::interrupted)) {
    verdict.missing.emplace_back("conda");
  } else if (const auto then = needs_conda ? step.handover.settings_of_result(package, "conda") : std::nullopt) {
    const Strings changes = plan::settings_of_conda(step.resolver.stack(), package).changes_since(*then);
    if (!changes.empty()) verdict.outdated.push_back(plan::describe_outdated("conda", package, changes));
  }
  return verdict;
}

// A release judges its sdist apart from the cell, because a partial one can do without it.
void add_verdict_of_sdist(const StepArgs& step, const stack::PackageInCell& package, plan::Verdict& verdict) {
  const stack::Destination& destination = *step.planned.destination;
  if (destination.is_pypi() || !why_sdist_is_missing(step, package)) return;
  const auto result = step.handover.result(package, "sdist", plan::digest_of_wheels(package, step.wheels));
  if (result && result->state == report::State::failed) {
    (result->allowed_failure ? verdict.allowed_failures : verdict.failed).emplace_back("sdist");
  } else if (destination.kind != "conda" && destination.takes(*package.settings)) {
    verdict.missing.emplace_back("sdist");
  }
}

// The back end writes the time into an sdist, so one with the same files counts as the same. So does one from the same
// source, beside a wheel of the same origin.
publish::FileOrigin origin_of_sdist(const plan::FinishedSdist& sdist, const plan::Origin& of_wheel) {
  constexpr size_t digits = 32;
  return {.stored =
              sdist.contents.substr(0, digits) + " " + sha256_hex(sdist.source + of_wheel.recipe).substr(0, digits)};
}

std::string url_of(const StepArgs& step) {
  return step.planned.destination->url.text(step.resolver.stack().placeholders(step.package.cell()));
}

publish::PublishOptions publish_options(const PublishArgs& args, const std::vector<Upload>& uploads) {
  const StepArgs& step = args.step;
  publish::PublishOptions options = destination_options(step, uploads);
  for (const Upload& upload : uploads) {
    const std::string name = upload.file.filename().string();
    const plan::Origin origin = args.origins.origin_of(upload.package, step.wheels);
    if (upload.sdist) {
      options.origins[name] = origin_of_sdist(*upload.sdist, origin);
      continue;
    }
    options.origins[name] = {.stored = origin.stored,
                             .accepted = origin.accepted,
                             .cell = step.package.cell().id,
                             .note = publish::make_build_note(origin.recipe, origin.inputs),
                             .changes = join(upload.wheel->record.changes, "; ")};
  }
  // The index keeps the lock as the last green one, which only a whole cell can prove.
  if (step.request.packages.empty()) {
    const std::string& id = uploads.back().wheel->lock;
    options.lock = {id, stack::format_lock(step.handover.lock(id)), step.package.cell().id};
  }
  return options;
}

void prune_destination(const StepArgs& step, const std::string& to) {
  const stack::Destination& destination = *step.planned.destination;
  const publish::PruneResult pruned = publish::prune(*store::open_store(to, {destination.endpoint, destination.acl}),
                                                     {destination.keep, destination.grace});
  for (const std::string& name : pruned.unlisted) step.log.line("unlisted " + name);
  for (const std::string& name : pruned.deleted) step.log.line("deleted " + name);
}

}  // namespace

std::optional<std::string> why_conditions_fail(const stack::Stack& stack, const stack::Conditions& when) {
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

std::optional<std::string> why_withheld(const StepArgs& step) {
  const stack::Destination& destination = *step.planned.destination;
  const stack::ResolvedCell& cell = *step.package.resolved;
  Strings allowed_to_fail;
  Strings unproven;
  for (const std::string& name : step.planned.cell->packages) {
    const stack::PackageInCell package = step.package.sibling(name);
    const bool is_blocked =
        std::ranges::any_of(cell.all_needs(name), [&](const auto& need) { return contains(allowed_to_fail, need); });
    if (!step.wheels.contains(name)) {
      if (!destination.allow_failures || !(is_blocked || package.settings->build.allow_failure))
        return name + " was not built";
      allowed_to_fail.push_back(name);
      continue;
    }
    plan::Verdict verdict = verdict_with_conda(step, package, destination.kind == "conda");
    add_verdict_of_sdist(step, package, verdict);
    const auto fault = [&](const Strings& titles, std::string_view what) {
      return fmt::format("{} of {} {}", titles[0], name, what);
    };
    publish::refuse_if_any("the cell is not proven", verdict.outdated, "run that stage again, or restore the settings");
    for (const std::string& doubt : verdict.unverified) step.log.warn(doubt);
    if (!verdict.failed.empty()) {
      if (step.request.stages.check || step.request.stages.test) return fault(verdict.failed, "failed");
      throw Error(fault(verdict.failed, "failed in an earlier run"), "see that run's log");
    }
    if (!verdict.allowed_failures.empty()) {
      if (!destination.allow_failures)
        return fault(verdict.allowed_failures, "failed, and 'allow-failures' is not set");
      allowed_to_fail.push_back(name);
    }
    if (!verdict.missing.empty() && !is_blocked && !contains(verdict.allowed_failures, "check")) {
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

std::vector<Upload> uploads_for(const StepArgs& step) {
  std::vector<Upload> uploads;
  for (const std::string& name : step.planned.cell->packages) {
    const stack::PackageInCell package = step.package.sibling(name);
    if (!step.wheels.contains(name) || !step.planned.destination->takes(*package.settings)) continue;
    const plan::FinishedWheel& wheel = step.wheels.at(name);
    if (wheel.incremental)
      throw Error(wheel.record.file + " comes from an incremental build", "publish from a clean build");
    const bool is_conda = step.planned.destination->kind == "conda";
    for (const fs::path& file : is_conda ? conda_packages_of(step.handover, package) : std::vector{wheel.path}) {
      uploads.push_back({package, &wheel, file});
    }
    if (const auto sdist = is_conda ? std::nullopt : step.handover.sdist(package, step.wheels)) {
      plan::Handover::verify({.record = sdist->record, .path = sdist->path});
      uploads.push_back({package, &wheel, sdist->path, sdist});
    }
  }
  return uploads;
}

std::optional<std::string> why_sdist_is_missing(const StepArgs& step, const stack::PackageInCell& package) {
  if (!package.settings->build.sdist || step.handover.sdist(package, step.wheels)) return std::nullopt;
  const auto result = step.handover.result(package, "sdist", plan::digest_of_wheels(package, step.wheels));
  const bool has_failed = result && result->state == report::State::failed;
  return fmt::format("the sdist of {} {}", package.name(), has_failed ? "failed" : "has not been made");
}

publish::PublishOptions destination_options(const StepArgs& step, const std::vector<Upload>& uploads) {
  const stack::Destination& destination = *step.planned.destination;
  publish::PublishOptions options;
  options.on_existing = publish::on_existing_named(destination.on_existing, publish::OnExisting::skip_set);
  options.store = {destination.endpoint, destination.acl};
  options.max_size = destination.max_size;
  options.attest = destination.attestations;
  options.keeps_published_sdists = std::ranges::any_of(uploads, [](const Upload& upload) {
    return upload.sdist && upload.wheel->identity != upload.wheel->record.sha256;
  });
  if (destination.is_pypi()) options.index_url = url_of(step);
  return options;
}

StepResult describe_publication(StepLog& log, const std::string& to, const publish::PublishResult& published) {
  using Status = publish::Outcome::Status;
  StepResult result;
  for (const std::string& warning : published.warnings) log.warn(warning);
  for (const publish::Outcome& file : published.files) {
    log.line(fmt::format("{} {}", file.status_name(), file.name));
    if (file.uploads()) result.outputs.push_back(mask_secrets(to + (to.ends_with('/') ? "" : "/") + file.name));
    if (file.status == Status::skipped)
      result.skipped = file.reason + "; --respin N publishes the cell under new names";
  }
  if (published.count(Status::present) == published.files.size()) result.reasons = {"already published"};
  return result;
}

std::string command_to_install(const StepArgs& step, const std::vector<Upload>& uploads) {
  if (step.planned.destination->url.empty()) return {};
  const bool is_conda = step.planned.destination->kind == "conda";
  const Strings wheels = mapped(uploads, [](const Upload& upload) { return upload.wheel->record.file; });
  Strings words = is_conda ? Strings{"conda", "install"} : install_words_for(wheels);
  append(words, {is_conda ? "-c" : "--extra-index-url", url_of(step)});
  for (const Upload& upload : uploads) {
    if (is_conda) {
      const publish::CondaPackage package = publish::read_conda_package(upload.file);
      add_unique(words, package.name + "=" + package.version + "=" + package.build);
    } else if (!upload.sdist) {
      words.push_back(upload.wheel->record.distribution + "==" + upload.wheel->record.version);
    }
  }
  return mask_secrets(command_for_user(words));
}

StepResult run_publish(const PublishArgs& args) {
  const StepArgs& step = args.step;
  const stack::Stack& stack = step.resolver.stack();
  if (const auto why = why_conditions_fail(stack, step.planned.destination->when)) return {.skipped = *why};
  if (const auto why = why_withheld(step)) return {.skipped = *why};
  const std::vector<Upload> uploads = uploads_for(step);
  if (uploads.empty()) return {.skipped = "the cell has nothing for this destination"};

  const std::string to = stack.destination_of(*step.planned.destination, step.package.cell());
  const std::vector<fs::path> files = mapped(uploads, &Upload::file);
  step.log.announce();
  StepResult result =
      describe_publication(step.log, to, publish::publish_files(files, to, publish_options(args, uploads)));
  if (!result.skipped.empty()) return result;
  try {
    if (step.planned.destination->keep != 0) prune_destination(step, to);
  } catch (Error& error) {
    error.add_context("the cell is published, but pruning failed");
    result.failure = error;
    return result;
  }
  result.install_command = command_to_install(step, uploads);
  return result;
}

}  // namespace wheelyard::run
