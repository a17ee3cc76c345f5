// The conda stage: converts a finished wheel to a conda package, or runs the package's own conda build.

#include "publish/conda/conda.hpp"

#include "packaging/name.hpp"
#include "publish/conda/package.hpp"
#include "run/steps/step_environment.hpp"
#include "stack/template_paths.hpp"

namespace wheelyard::run {
namespace {

fs::path conda_folder(const plan::Handover& handover, const stack::PackageInCell& package) {
  return handover.folder_of(package) / "conda";
}

void convert_wheel(const StepArgs& step) {
  const stack::Conda& conda = step.package.settings->conda;
  const stack::Cell& cell = step.package.cell();
  publish::CondaOptions options{.name = conda.name, .build_number = conda.build_number, .formats = conda.formats};
  // A pure wheel is the same in every variant, unless it has a label, which the build string gets anyway.
  const auto variant_of = [&](const report::WheelRecord& wheel) {
    return wheel.tag.ends_with("-any") ? "" : cell.variant;
  };
  options.variant = variant_of(step.wheel().record);
  for (const std::string& name : step.package.resolved->run_closure(step.package.name())) {
    const stack::Conda& theirs = step.package.sibling(name).settings->conda;
    if (theirs.name.empty() && !theirs.enabled) continue;
    const report::WheelRecord& wheel = step.wheels.at(name).record;
    const std::string project = packaging::normalize_name(wheel.distribution);
    if (!theirs.name.empty()) options.names[project] = theirs.name;
    if (theirs.enabled && theirs.command.empty() && !options.variant.empty())
      options.labels[project] = publish::build_label(packaging::WheelName::parse(wheel.file), variant_of(wheel));
  }
  for (const auto& [project, name] : conda.dependencies) {
    const std::string key = packaging::normalize_name(project);
    // Under another name it is not the stack's package, so its build string is not known.
    if (options.names.try_emplace(key, key).first->second != name) options.labels.erase(key);
    options.names[key] = name;
  }

  const auto convert = [&] {
    publish::convert_to_conda({step.wheel().path}, conda_folder(step.handover, step.package), options);
  };
  try {
    return convert();
  } catch (const publish::UndecidedMarker& open) {
    step.log.line(std::string(open.what()) + "; making the package for this cell alone");
  }
  options.python = cell.python;
  options.subdir = publish::conda_subdir(cell.platform);
  convert();
}

void run_conda_command(const StepArgs& step) {
  const stack::Conda& conda = step.package.settings->conda;
  StepEnvironment::Options options = build_environment_options(step, step.request.incremental);
  options.folder = step.folder();
  options.only_inputs = false;
  options.more_templates = {conda.command, conda.output};
  options.values["wheel"] = step.wheel().path.string();
  options.values["version"] = step.wheel().record.version;
  StepEnvironment environment(step, options);
  environment.install(step);
  environment.run(conda.command, "conda.command");
  const std::string pattern = conda.output.text(environment.values());
  const auto files = filtered(stack::files_named_by(conda.output, environment.working_folder(), environment.values()),
                              publish::is_conda_file);
  if (files.empty()) {
    throw Error("conda.command left no .conda or .tar.bz2 file that matches " + pattern,
                "make 'conda.output' match what it writes");
  }
  for (const fs::path& file : files) {
    write_file_atomic(conda_folder(step.handover, step.package) / publish::read_conda_package(file).key(),
                      InputFile(file));
  }
}

}  // namespace

StepResult run_conda(const StepArgs& step) {
  const std::string& platform = step.package.cell().platform;
  remove_tree(conda_folder(step.handover, step.package));
  if (publish::conda_subdir(platform).empty()) return {.skipped = "conda has no platform for " + platform};
  step.log.announce();
  if (step.package.settings->conda.command.empty()) {
    convert_wheel(step);
  } else {
    run_conda_command(step);
    stack::discard_folder(step.folder());
  }
  StepResult result;
  for (const fs::path& file : conda_packages_of(step.handover, step.package)) {
    result.outputs.push_back(step.workspace.relative(file));
    step.log.line("wrote " + result.outputs.back());
  }
  return result;
}

std::vector<fs::path> conda_packages_of(const plan::Handover& handover, const stack::PackageInCell& package) {
  return files_matching(conda_folder(handover, package), "*");
}

}  // namespace wheelyard::run
