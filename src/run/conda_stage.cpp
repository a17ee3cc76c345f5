#include "run/conda_stage.hpp"

#include "packaging/name.hpp"
#include "publish/conda/convert.hpp"
#include "publish/conda/package.hpp"
#include "run/steps.hpp"

namespace wheelyard::run {
namespace {

fs::path conda_folder(const RunContext& run, const stack::PackageInCell& unit) {
  return run.handover.folder_of(unit) / "conda";
}

void convert_product(StepContext& step, const plan::FinishedWheel& product) {
  const stack::Conda& conda = step.unit.settings->conda;
  const stack::Cell& cell = step.unit.cell();
  publish::CondaOptions options{.name = conda.name, .build_number = conda.build_number, .formats = conda.formats};
  // A pure wheel is the same in every variant, unless it has a label, which the build string gets anyway.
  const auto variant_of = [&](const report::WheelRecord& wheel) {
    return wheel.tag.ends_with("-any") ? "" : cell.variant;
  };
  options.variant = variant_of(product.record);
  for (const std::string& name : step.unit.resolved->run_closure(step.unit.name())) {
    const stack::PackageInCell need = step.unit.sibling(name);
    const stack::Conda& theirs = need.settings->conda;
    if (theirs.name.empty() && !theirs.enabled) continue;
    const report::WheelRecord wheel = step.run.products.find(need.id()).value().record;
    const std::string project = packaging::normalize_name(wheel.distribution);
    if (!theirs.name.empty()) options.names[project] = theirs.name;
    if (theirs.enabled && theirs.command.empty() && !options.variant.empty())
      options.labels[project] = publish::build_label(packaging::Version::parse(wheel.version), variant_of(wheel));
  }
  for (const auto& [project, name] : conda.dependencies) {
    const std::string key = packaging::normalize_name(project);
    // Under another name it is somebody else's package, with build strings of their own.
    if (options.names.try_emplace(key, key).first->second != name) options.labels.erase(key);
    options.names[key] = name;
  }

  const auto convert = [&] { publish::convert_to_conda({product.path}, conda_folder(step.run, step.unit), options); };
  try {
    return convert();
  } catch (const publish::OpenMarker& open) {
    step.log()->line(std::string(open.what()) + "; making the package for this cell alone");
  }
  options.python = cell.python;
  options.subdir = publish::conda_subdir(cell.platform);
  convert();
}

void run_conda_command(StepContext& step, const plan::FinishedWheel& product) {
  const stack::Conda& conda = step.unit.settings->conda;
  StepEnvironment::Options options = build_site_options(step);
  options.folder = step.folder();
  options.more_templates = {conda.command, conda.output};
  options.values["wheel"] = product.path.string();
  options.values["version"] = product.record.version;
  StepEnvironment site(step, options);
  site.install();
  site.run(conda.command, "conda.command");
  const std::string pattern = conda.output.text(site.values());
  std::vector<fs::path> files = files_matching(site.working_folder(), pattern);
  std::erase_if(files, [](const fs::path& file) { return !publish::is_conda_file(file); });
  if (files.empty()) {
    throw Error("conda.command left no .conda or .tar.bz2 file that matches " + pattern,
                "make 'conda.output' match what it writes");
  }
  for (const fs::path& file : files) {
    write_file_atomic(conda_folder(step.run, step.unit) / publish::read_conda_package(file).key(), InputFile(file));
  }
}

}  // namespace

void conda_step(StepContext& step) {
  remove_tree(conda_folder(step.run, step.unit));
  if (publish::conda_subdir(step.unit.cell().platform).empty()) {
    return step.skip("conda has no platform for " + step.unit.cell().platform);
  }
  const plan::FinishedWheel product = step.run.products.find(step.unit.id()).value();
  step.announce({});
  if (step.unit.settings->conda.command.empty()) {
    convert_product(step, product);
  } else {
    run_conda_command(step, product);
    stack::discard_folder(step.folder());
  }
  for (const fs::path& file : conda_packages_of(step.run, step.unit)) {
    step.record.outputs.push_back(step.run.workspace.relative(file));
    step.log()->line("wrote " + step.record.outputs.back());
  }
}

std::vector<fs::path> conda_packages_of(const RunContext& run, const stack::PackageInCell& unit) {
  return files_matching(conda_folder(run, unit), "*");
}

}  // namespace wheelyard::run
