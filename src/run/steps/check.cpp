// The check stage: proves that a finished wheel is well formed, and that it links against the wheels of its needs.

#include "check/check.hpp"

#include <fmt/core.h>

#include "base/packed.hpp"
#include "check/judged_wheel.hpp"
#include "packaging/name.hpp"
#include "plan/placeholders.hpp"
#include "plan/step_spec.hpp"
#include "report/inspect.hpp"
#include "run/leftovers.hpp"
#include "run/steps/content_cache.hpp"
#include "run/steps/installed_set.hpp"
#include "run/steps/setting_names.hpp"
#include "run/steps/step.hpp"
#include "run/steps/wheel_scripts.hpp"
#include "stack/targets.hpp"

namespace wheelyard::run {
namespace {

// The check runs in this process, so these are paths of the host, even if the build was in a container.
std::vector<fs::path> paths_to_check_against(const StepArgs& step) {
  const plan::FinishedWheel& wheel = step.wheel();
  const stack::Settings& settings = *step.package.settings;
  lock::InputResolver& resolver = step.resolver;
  stack::Placeholders values = resolver.stack().placeholders(step.package.cell(), step.package.name());
  values.insert({{"root", resolver.stack().root.string()},
                 {"version", wheel.record.version},
                 {"commit", wheel.record.commit},
                 {"date", resolver.date()}});
  values.merge(plan::version_placeholders(resolver, step.package, settings.check.against, step.package.with_run_needs(),
                                          step.wheels));
  for (const std::string& name : stack::placeholder_names(settings.check.against)) {
    if (name == "sdk") values[name] = plan::sdk_folder_of(resolver, step.package, settings.build).string();
    if (!name.starts_with("source")) continue;
    discard_if_killed(step.folder());
    const stack::PackageInCell package =
        name == "source" ? step.package : step.package.sibling(name.substr(name.find(':') + 1));
    values[name] =
        resolver.sources()
            .write_out(package, step.folder() / package.name(), source::Reuse::nothing, step.log.file().get())
            .string();
  }
  const Strings paths = stack::paths(settings.check.against, values);
  for (const std::string& path : paths) {
    if (fs::exists(path)) continue;
    throw Error(fmt::format("'check.against' names {}, which this machine does not have", path),
                "the check runs on the host: for a library that only an image or a driver has, use 'provided'");
  }
  return {paths.begin(), paths.end()};
}

// All that the result depends on, besides the program. Empty if that cannot be told.
std::string key_of_check(const StepArgs& step, const check::CheckOptions& options) {
  // Those may be folders, or a second release, whose layouts this machine's compiler works out.
  if (!step.package.settings->check.against.empty()) return {};
  // A new option stops the build here, until it is in the key.
  const auto& [against, provided, threads, allow, strict, targets, max_size, cache, probes, layout_cache] = options;
  std::vector<fs::path> wheels = against;
  wheels.push_back(step.wheel().path);
  Strings files;
  for (const fs::path& wheel : wheels) append(files, {wheel.filename().string(), cache->identity_of(wheel)});
  if (contains(files, "")) return {};
  const Strings flags{"a passed check", strict ? "strict" : "", std::to_string(max_size)};
  return packed(std::vector<Strings>{flags, files, provided, allow, targets});
}

// A pass is kept as the text of its log, and a step record with its findings and the inspection.
std::optional<StepResult> take_earlier_pass(const StepArgs& step, const zip::ContentCache& cache,
                                            const std::string& key) {
  const auto kept = key.empty() ? std::nullopt : unpacked<Strings>(cache.get(zip::ContentCache::Part::binaries, key));
  if (!kept) return std::nullopt;
  const report::StepRecord pass = report::parse_step(kept->at(1), "the cached check");
  step.log.line("The same wheels have passed this check before:");
  step.log.file()->write(kept->at(0));
  step.log.record().inspection = pass.inspection;
  for (const report::Finding& finding : pass.findings) step.log.warn(finding.text);
  return StepResult{.findings = pass.findings};
}

}  // namespace

StepResult run_check(const StepArgs& step) {
  const stack::Settings& settings = *step.package.settings;
  step.log.announce();
  check::CheckOptions options{paths_to_check_against(step), settings.provided, step.jobs};
  options.cache = content_cache_for(step);
  options.allow = settings.check.allow;
  options.strict = settings.check.strict;
  options.targets = stack::targets_to_check(settings);
  options.max_size = settings.check.max_size;
  append(options.against, step.paths_of(step.package.resolved->run_closure(step.package.name())));
  append(options.against, installed_with_needs(step, step.wheel().record.file).paths);
  if (!step.request.fresh) options.layout_cache = step.resolver.sources().options().fetch_folder;
  for (const std::string& name : step.package.resolved->run_closure(step.package.name())) {
    options.layout_probes[packaging::normalize_name(step.wheels.at(name).record.distribution)] =
        step.package.resolved->at(name).layout_probe;
  }
  append(options.provided, settings.repair.exclude);
  append(options.provided, step.wheel().record.external);
  const std::string key = key_of_check(step, options);
  if (auto earlier = take_earlier_pass(step, *options.cache, key)) {
    run_check_scripts(step);
    stack::discard_folder(step.folder());
    return std::move(*earlier);
  }
  const audit::SettingNames& names = stack_file_names();
  const check::CheckResult checked =
      check::check_wheels({step.wheel().path}, options, [&](const check::JudgedWheel& wheel) {
        step.log.record().inspection = std::make_shared<report::Inspection>(
            report::abridged(report::inspect(wheel.contents, wheel.installation.providers())));
      });
  const std::string text = check::check_text(checked, names);
  step.log.file()->write(text);
  if (checked.ok()) run_check_scripts(step);
  stack::discard_folder(step.folder());

  StepResult result;
  Strings hints;
  for (const check::Finding& finding : checked.findings) {
    result.findings.push_back({finding.is_error ? "error" : "warning", finding.text(), finding.rule});
    const std::string hint = finding.hint.spell(names);
    if ((finding.is_error || checked.strict) && !hint.empty()) add_unique(hints, hint);
    if (!finding.is_error && checked.ok()) step.log.warn(finding.text());
  }
  if (!checked.ok()) result.failure = Error(checked.summary(), join(hints, "; "));
  if (checked.ok() && !checked.read_host_libraries && !key.empty()) {
    const report::StepRecord pass{.findings = result.findings, .inspection = step.log.record().inspection};
    options.cache->put(zip::ContentCache::Part::binaries, key, packed(Strings{text, report::to_json_text(pass)}));
  }
  return result;
}

}  // namespace wheelyard::run
