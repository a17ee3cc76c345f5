#include "run/steps/replaced_needs.hpp"

#include <fmt/core.h>

#include <optional>

#include "packaging/name.hpp"
#include "packaging/requirement.hpp"

namespace wheelyard::run {
namespace {

// Nothing if the lock has no version for it, as for a URL.
std::optional<packaging::Version> locked_version_of(const StepArgs& step, const std::string& project) {
  const lock::Requirements requirements = step.resolver.requirements(step.package, step.planned.test).value();
  for (const std::string& line : requirements.pins) {
    const auto pin = packaging::Requirement::parse(line);
    if (pin.project() == project && pin.specifiers.is_exact())
      return packaging::Version::try_parse(pin.specifiers.clauses[0].operand);
  }
  return std::nullopt;
}

}  // namespace

void require_fitting_replacements(const StepArgs& step) {
  const stack::Test& test = *step.planned.test;
  for (const auto& [name, line] : test.replace_needs) {
    const std::string project = packaging::normalize_name(step.wheels.at(name).record.distribution);
    if (packaging::project_required_by(line) != project) {
      throw Error(fmt::format("replace-needs gives '{}' for {}, whose project is {}", line, name, project),
                  fmt::format("write a requirement on that project, such as \"{}==1.2.*\"", project));
    }
    // The installer would take another release if the requirement allows that, and the test would not be the locked
    // one.
    const auto version = locked_version_of(step, project);
    const auto markers = packaging::marker_environment(lock::interpreter_of(step.package).best_tag());
    for (const std::string& installed : version ? step.package.installed_for(test) : Strings()) {
      const report::WheelRecord& wheel = step.wheels.at(installed).record;
      for (const std::string& text : wheel.requirements) {
        if (packaging::project_required_by(text) != project) continue;
        const auto requirement = packaging::Requirement::parse(text);
        const bool applies = !requirement.marker || requirement.marker->evaluate(markers) == true;
        if (!applies || requirement.specifiers.contains(*version)) continue;
        throw Error(fmt::format("the test is for {} {}, but {} requires {}", project, version->to_string(), wheel.file,
                                requirement.to_string()),
                    "test with a release that it admits, or widen that with 'pin-needs' and 'build.torch-target'");
      }
    }
  }
}

std::map<std::string, std::string> installed_replacements(const StepArgs& step, StepEnvironment& environment) {
  std::map<std::string, std::string> versions;
  for (const auto& [name, line] : step.planned.test->replace_needs) {
    const auto wanted = packaging::Requirement::parse(line);
    const std::string installed = value_or(environment::installed_packages(environment.runner()), wanted.project());
    const auto version = packaging::Version::try_parse(installed);
    if (!version || !wanted.specifiers.contains(*version)) {
      throw Error(fmt::format("the test is for {}, but its environment has {}", line,
                              version ? wanted.project() + " " + installed : "none"),
                  "nothing may be installed over a need: drop that command, or give it --no-deps");
    }
    versions[wanted.project()] = installed;
  }
  return versions;
}

}  // namespace wheelyard::run
