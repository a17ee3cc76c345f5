#include "plan/placeholders.hpp"

#include <fmt/core.h>

#include <optional>

#include "base/error.hpp"

namespace wheelyard::plan {
namespace {

struct MissingValue {
  std::string why;
  std::string hint;
};

// The package that {NAME} or {NAME:PACKAGE} is about.
stack::PackageInCell subject_of(const std::string& placeholder, const stack::PackageInCell& package) {
  const size_t colon = placeholder.find(':');
  return colon == std::string::npos ? package : package.sibling(placeholder.substr(colon + 1));
}

stack::Templates templates_of(const PlannedStep& step) {
  const stack::Settings& settings = *step.package.settings;
  if (step.stage == Stage::test) return test_templates(*step.test);
  if (step.stage == Stage::check) {
    stack::Templates templates = settings.check.scripts();
    append(templates, settings.check.against);
    return templates;
  }
  if (!step.environment || (step.stage != Stage::build && step.stage != Stage::conda)) return {};
  stack::Templates templates = build_templates(settings);
  if (step.stage == Stage::conda) append(templates, {settings.conda.command, settings.conda.output});
  return templates;
}

// Whether the step has the finished wheel of the package that a {version} or {version:NAME} is about.
bool has_wheel_for(const std::string& placeholder, const PlannedStep& step) {
  const stack::PackageInCell& package = step.package;
  if (placeholder == "version") return step.stage != Stage::build;
  const bool runs_it = step.stage == Stage::test || step.stage == Stage::check;
  return contains(runs_it ? package.with_run_needs() : package.resolved->build_closure(package.name()),
                  subject_of(placeholder, package).name());
}

MissingValue missing_version(const stack::PackageInCell& subject, const PlannedStep& step) {
  const std::string& name = subject.name();
  const Strings needs = subject.resolved->build_closure(name);
  std::string hint = fmt::format("give {} a 'version' or a 'version-file'", name);
  if (name == step.package.name() && !needs.empty()) {
    hint += fmt::format(", or write {{version:{0}}} for the version of {0}", needs.front());
  } else if (name != step.package.name() && !subject.settings->source_only) {
    hint += fmt::format(", or add it to the 'needs' of {}", step.package.name());
  }
  return {fmt::format("the source of {} does not state a version", name), hint};
}

std::optional<MissingValue> why_missing(const std::string& placeholder, const PlannedStep& step,
                                        lock::InputResolver& resolver) {
  const stack::PackageInCell subject = subject_of(placeholder, step.package);
  const stack::Settings& settings = *subject.settings;
  const std::string family = placeholder.substr(0, placeholder.find(':'));
  if (family == "version" && !has_wheel_for(placeholder, step) && resolver.version_before_build(subject) == "") {
    return missing_version(subject, step);
  }
  if (family == "commit" && resolver.sources().commit(subject) == "") {
    return MissingValue{fmt::format("the source of {} has no commit", settings.name),
                        "only a git source has one, or a folder in a git repository"};
  }
  if (family == "sdk" && settings.sdk.url.empty()) {
    return MissingValue{"'sdk.url' is not set", "it is the folder into which 'sdk.url' is installed"};
  }
  if (family == "source" && settings.source.kind == stack::Source::Kind::wheel && settings.source.repository.empty()) {
    return MissingValue{fmt::format("{} is taken as a wheel, and the stack file gives it no git URL", settings.name),
                        fmt::format("build {} from source", settings.name)};
  }
  if (family == "out" && step.stage == Stage::check &&
      contains(stack::placeholder_names(settings.check.against), placeholder)) {
    return MissingValue{"a check has no folder for results", "name the path from {root}, {source} or {sdk}"};
  }
  return std::nullopt;
}

}  // namespace

stack::Placeholders version_placeholders(lock::InputResolver& resolver, const stack::PackageInCell& package,
                                         const stack::Templates& templates, const Strings& installed,
                                         const CellWheels& wheels) {
  stack::Placeholders values;
  for (const std::string& placeholder : stack::placeholder_names(templates)) {
    if (!placeholder.starts_with("version:")) continue;
    const stack::PackageInCell subject = subject_of(placeholder, package);
    const std::string version = contains(installed, subject.name()) && wheels.contains(subject.name())
                                    ? wheels.at(subject.name()).record.version
                                    : resolver.version_before_build(subject).value_or("");
    if (!version.empty()) values[placeholder] = version;
  }
  return values;
}

void require_known_placeholders(const Plan& plan, lock::InputResolver& resolver) {
  for (const PlannedStep& step : plan.steps) {
    if (step.action != Action::run || !step.package.settings) continue;
    for (const std::string& placeholder : stack::placeholder_names(templates_of(step))) {
      std::optional<MissingValue> missing;
      try {
        missing = why_missing(placeholder, step, resolver);
      } catch (const Error&) {
        continue;
      }
      if (!missing) continue;
      throw UsageError(fmt::format("{} uses {{{}}}, which has no value: {}", step.id, placeholder, missing->why),
                       missing->hint);
    }
  }
}

}  // namespace wheelyard::plan
