#include "run/steps/build.hpp"

#include <fmt/core.h>

#include "environment/install/pep517.hpp"
#include "lock/versions.hpp"
#include "plan/peers.hpp"
#include "run/steps/build_generated_files.hpp"
#include "stack/version.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::run {
namespace {

Variables variables_offering(const std::string& version) {
  const stack::StringMap variables = stack::version_variables(version);
  return {variables.begin(), variables.end()};
}

fs::path run_build_command(StepEnvironment& environment, const stack::Build& build) {
  environment.run(build.command, "build.command");
  const std::string pattern =
      (build.output.empty() ? stack::Template("{out}/*.whl") : build.output).text(environment.values());
  const std::vector<fs::path> files = files_matching(environment.working_folder(), pattern);
  if (files.size() == 1) return files.front();
  Strings names;
  for (const fs::path& file : files) names.push_back(file.filename().string());
  throw Error(files.empty()
                  ? fmt::format("build.command left no file that matches {}", pattern)
                  : fmt::format("build.command left several files that match {}: {}", pattern, join(names, ", ")),
              "make 'build.output' match exactly the one wheel that the command writes");
}

fs::path run_backend(const StepArgs& step, StepEnvironment& environment) {
  const stack::Settings& settings = *step.package.settings;
  environment::BackendCall call{.project = environment.working_folder()};
  for (const auto& [name, values] : settings.build.config_settings)
    call.config_settings[name] = stack::texts(values, environment.values());
  // If the source states no version, the back end is asked for it, so that the build can still be given the stack's.
  if (!environment.values().contains("version") &&
      stack::changes_version(settings.versioning, step.resolver.stack().choices.channel)) {
    const auto metadata = environment::prepare_metadata(environment.installer(), call);
    if (const auto version = metadata ? packaging::Metadata::parse(*metadata).get("Version") : std::nullopt) {
      call.variables = variables_offering(lock::version_after_rules(step.resolver, step.package, *version, true));
    }
  }
  return environment::build_wheel(environment.installer(), call, environment.out());
}

void require_valid_wheel(const fs::path& file, const stack::Cell& cell) {
  constexpr const char* hint = "the package's build wrote this wheel: correct the build";
  const Strings faults =
      with_context("the built wheel is damaged", [&] { return wheel::verify(wheel::Wheel(file)); }, hint);
  // The repair rewrites RECORD, so only the faults for which an installer would refuse the wheel count here.
  if (const Strings naming = faults.empty() ? faults : wheel::naming_faults(wheel::Wheel(file)); !naming.empty()) {
    throw Error(fmt::format("the built wheel {} is malformed: {}", file.filename().string(), join(naming, "; ")), hint);
  }
  if (!plan::wheel_serves(file.filename().string(), cell, cell)) {
    throw Error(fmt::format("the built wheel {} is not for Python {}", file.filename().string(), cell.python),
                "build with the `python` on PATH, which is the cell's");
  }
}

// A file with other links is copied, because the build could change it through them.
void move_built_wheel(const fs::path& file, const fs::path& target) {
  if (fs::is_symlink(file) || fs::hard_link_count(file) > 1) {
    write_file_atomic(target, InputFile(file));
  } else {
    link_or_copy(file, target);
  }
  remove_tree(file);
}

}  // namespace

StepEnvironment::Options build_environment_options(const StepArgs& step, bool incremental) {
  const stack::PackageInCell& package = step.package;
  StepEnvironment::Options options{.folder = step.workspace.build_folder(package), .keep = incremental};
  const std::string stated = stated_version(step.resolver, package).value();
  if (stated.empty() && contains(stack::placeholder_names(build_templates(*package.settings)), "version")) {
    throw Error(fmt::format("the build uses {{version}}, and the source of {} does not state one", package.name()),
                "set 'version' or 'version-file'");
  }
  if (stated.empty()) return options;
  options.values["version"] = version_after_rules(step.resolver, package, stated, true);
  if (stack::changes_version(package.settings->versioning, step.resolver.stack().choices.channel)) {
    options.variables = variables_offering(options.values["version"]);
  }
  return options;
}

BuildResult run_build(const BuildArgs& args) {
  const StepArgs& step = args.step;
  const stack::Build& build = step.package.settings->build;
  remove_tree(step.workspace.artifacts(step.id));
  remove_tree(stack::build_stamp_in(step.folder()));
  // An incremental build keeps its tree, but must not find the last wheel again.
  remove_tree(step.folder() / "out");
  const auto environment = std::make_shared<StepEnvironment>(step, build_environment_options(step, args.incremental));
  fs::path file;
  environment->with_evidence(step, [&] {
    environment->install();
    if (!build.probe.empty() && !environment->probe("probe", build.probe, step.log.record())) {
      throw Error("build.probe failed");
    }
    check_generated_files(step, *environment);
    environment->run(build.before, "build.before");
    file = build.command.empty() ? run_backend(step, *environment) : run_build_command(*environment, build);
    environment->installer().check_stack_wheels();
    require_valid_wheel(file, step.package.cell());
    return true;
  });
  const fs::path wheel = step.workspace.built_wheel_folder(step.package) / file.filename();
  move_built_wheel(file, wheel);
  write_file_atomic(stack::build_stamp_in(step.folder()), args.key);
  return {wheel, environment};
}

}  // namespace wheelyard::run
