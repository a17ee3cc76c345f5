// The build stage: makes a wheel from a source, through the project's back end or `build.command`.

#include <fmt/core.h>

#include <set>

#include "base/io/hash.hpp"
#include "environment/install/pep517.hpp"
#include "packaging/pyproject.hpp"
#include "packaging/requirement.hpp"
#include "plan/peers.hpp"
#include "plan/step_spec.hpp"
#include "run/steps/backend_questions.hpp"
#include "run/steps/stable_torch.hpp"
#include "run/steps/step_environment.hpp"
#include "stack/build_inputs.hpp"
#include "stack/template_paths.hpp"
#include "stack/version.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::run {
namespace {

// Without a newline at its end.
std::string file_difference(const fs::path& folder, const std::string& before, const std::string& after) {
  constexpr size_t most_lines = 60;
  const auto existing = [&](const std::string& path) { return fs::exists(folder / path) ? path : "/dev/null"; };
  const Process diff{.argv = {"git", "diff", "--no-index", "--no-color", "--no-ext-diff", "--no-prefix", "--",
                              existing(before), existing(after)},
                     .folder = folder};
  Strings lines = split_lines(run_process(diff).out);
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("diff ") || line.starts_with("index "); });
  if (lines.size() > most_lines) {
    lines[most_lines] = fmt::format("... and {} more", count_of(lines.size() - most_lines, "line"));
    lines.resize(most_lines + 1);
  }
  return mask_secrets(join(lines, "\n"));
}

// Regenerates the package's checked-in files in a copy of its source. If one differs, the step fails with the
// difference, and the new file is kept as an artifact.
void check_generated_files(const StepArgs& step, StepEnvironment& environment) {
  const stack::Generated& generated = step.package.settings->generated;
  if (generated.command.empty()) return;
  const fs::path folder = step.folder();
  const fs::path copy = step.resolver.sources().write_for_build(step.package, folder / "generated",
                                                                source::Reuse::nothing, step.log.file().get());
  stack::Placeholders values = environment.values();
  values["source"] = copy.string();
  environment::Environment& runner = environment.runner();
  const fs::path inside = copy / step.package.settings->source.subdirectory;
  runner.require(
      runner.run_script(generated.command.script(step.package.settings->build.shell, values), {.folder = inside}),
      "generated.command");

  std::set<std::string> files;
  for (const std::string& pattern : generated.files) {
    bool found = false;
    for (const fs::path& root : {environment.source(), copy}) {
      for (const fs::path& file : files_matching(root, pattern)) {
        files.insert(file.lexically_relative(root).generic_string());
        found = true;
      }
    }
    if (!found) {
      throw Error(fmt::format("the generated file {} is not in the source, and the command did not write it", pattern),
                  "correct 'generated.files', which are relative to the source");
    }
  }

  Strings outdated;
  for (const std::string& file : files) {
    const fs::path before = environment.source() / file;
    const fs::path after = copy / file;
    if (fs::exists(before) && fs::exists(after) && file_sha256_hex(before) == file_sha256_hex(after)) continue;
    outdated.push_back(file);
    const std::string difference = file_difference(folder, before.lexically_relative(folder).generic_string(),
                                                   after.lexically_relative(folder).generic_string());
    step.log.line(difference);
    append(step.log.record().excerpt, split_lines(difference));
    if (!fs::exists(after)) continue;
    const fs::path kept = step.workspace.artifacts(step.planned.id) / file;
    write_file_atomic(kept, InputFile(after));
    step.log.record().artifacts.push_back(step.workspace.relative(kept));
  }
  if (!outdated.empty()) {
    throw Error(fmt::format("{} out of date: {}", outdated.size() == 1 ? "a generated file is" : "generated files are",
                            join(outdated, ", ")),
                "commit the new copy, which was kept as an artifact");
  }
  remove_tree(folder / "generated");
}

Variables variables_offering(const std::string& version) {
  const stack::StringMap variables = stack::version_variables(version);
  return {variables.begin(), variables.end()};
}

// What pyproject.toml asks for. `build.command` need not read the file, so a fault in it is left to the command.
Strings stated_build_requirements(const fs::path& project) try {
  return packaging::parse_pyproject(try_read_file(project / "pyproject.toml")).build_requirements;
} catch (const Error&) {
  return {};
}

fs::path run_build_command(const StepArgs& step, StepEnvironment& environment) {
  const stack::Build& build = step.package.settings->build;
  const Strings brought =
      mapped(step.resolver.pins_of_installed_set(step.package).value(), packaging::project_required_by);
  const Variables held_to_stack = environment.installer().variables_for_other_installers(
      brought, stated_build_requirements(environment.working_folder()));
  environment.run(build.before, "build.before", {}, held_to_stack);
  environment.run(build.command, "build.command",
                  held_to_stack.empty()
                      ? ""
                      : "a build in isolation must accept the wheels of the package's needs; to build "
                        "in the step's environment, pass --no-build-isolation and set 'build.requires'",
                  held_to_stack);
  const stack::Template glob = build.output.empty() ? stack::Template("{out}/*.whl") : build.output;
  const std::vector<fs::path> files = stack::files_named_by(glob, environment.working_folder(), environment.values());
  if (files.size() == 1) return files.front();
  const std::string pattern = glob.text(environment.values());
  const Strings names = mapped(files, [](const fs::path& file) { return file.filename().string(); });
  throw Error(files.empty()
                  ? fmt::format("build.command left no file that matches {}", pattern)
                  : fmt::format("build.command left several files that match {}: {}", pattern, join(names, ", ")),
              "make 'build.output' match exactly the one wheel that the command writes");
}

fs::path run_backend(const StepArgs& step, StepEnvironment& environment, const std::string& other_inputs) {
  const stack::Settings& settings = *step.package.settings;
  environment.run(settings.build.before, "build.before");
  environment::BackendCall call{.project = environment.working_folder()};
  for (const auto& [name, values] : settings.build.config_settings)
    call.config_settings[name] = stack::texts(values, environment.values());
  // If the source states no version, the back end is asked for it, so that the build can still be given the stack's.
  const bool wants_version = !environment.values().contains("version") &&
                             stack::changes_version(settings.versioning, step.resolver.stack().choices.channel);
  if (const auto version = ask_backend(step, environment, call, wants_version, other_inputs)) {
    call.variables = variables_offering(step.resolver.version_after_rules(step.package, *version, true));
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

// A misspelt glob may leave out a file that the build can do without, such as a licence.
void warn_of_idle_inputs(const StepArgs& step, const StepEnvironment& environment) {
  for (const stack::Template& written : step.package.settings->build.inputs) {
    const stack::InputGlob glob = stack::parse_input_glob(written, environment.values());
    if (glob.pattern.starts_with('!')) continue;
    const PathGlobs only({glob.pattern});
    const fs::path folder = glob.is_under_root ? fs::path(environment.values().at("root")) : environment.source();
    if (source::list_folder(folder, {}, &only).files.empty()) {
      step.log.warn(fmt::format("no file matches '{}' of build.inputs", written.written()));
    }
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

StepEnvironment::Options build_environment_options(const StepArgs& step, bool keep) {
  const stack::PackageInCell& package = step.package;
  plan::OfferedVersion offered = plan::offered_version(step.resolver, package);
  return {.folder = step.workspace.build_folder(package),
          .keep = keep,
          .only_inputs = true,
          .values = std::move(offered.values),
          .variables = std::move(offered.variables)};
}

std::shared_ptr<StepEnvironment> start_build(const StepArgs& step, bool keep) {
  remove_tree(step.workspace.artifacts(step.planned.id));
  remove_tree(stack::build_stamp_in(step.folder()));
  // An incremental build keeps its tree, but must not find the last wheel again.
  remove_tree(step.folder() / "out");
  auto environment = std::make_shared<StepEnvironment>(step, build_environment_options(step, keep));
  warn_of_idle_inputs(step, *environment);
  return environment;
}

fs::path run_build(const StepArgs& step, StepEnvironment& environment, const std::string& other_inputs,
                   const std::function<void()>& on_installed) {
  const stack::Build& build = step.package.settings->build;
  fs::path file;
  environment.with_evidence(step, [&] {
    environment.install(step);
    on_installed();
    if (!build.probe.empty() && !environment.probe("probe", build.probe, step.log.record())) {
      throw Error("build.probe failed");
    }
    check_generated_files(step, environment);
    file = watch_torch_target(step, environment, [&] {
      fs::path made =
          build.command.empty() ? run_backend(step, environment, other_inputs) : run_build_command(step, environment);
      environment.installer().check_stack_wheels();
      require_valid_wheel(made, step.package.cell());
      return made;
    });
    return true;
  });
  fs::path wheel = step.workspace.built_wheel_folder(step.package) / file.filename();
  move_built_wheel(file, wheel);
  return wheel;
}

}  // namespace wheelyard::run
