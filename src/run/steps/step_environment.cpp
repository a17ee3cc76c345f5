#include "run/steps/step_environment.hpp"

#include <fmt/core.h>

#include <chrono>

#include "run/leftovers.hpp"
#include "script/variables.hpp"

namespace wheelyard::run {

StepEnvironment::StepEnvironment(const StepArgs& step, Options options)
    : package_(step.package),
      test_(step.planned.test),
      options_(std::move(options)),
      settings_(*step.planned.environment),
      log_(step.log.file()),
      values_(step.resolver.stack().placeholders(package_.cell(), package_.name())) {
  if (!options_.keep) {
    discard_if_killed(options_.folder);
    remove_tree(options_.folder);
  }
  make_folders(out());
  values_["root"] = step.workspace.root().string();
  values_["date"] = step.resolver.date();
  values_["out"] = out().string();
  for (const auto& [name, value] : options_.values) values_[name] = value;
  write_sources(step.resolver.sources());
  working_folder_ = test_ || source_.empty() ? out() : source_;
  if (const std::string& inner = package_.settings->source.subdirectory; working_folder_ == source_ && !inner.empty()) {
    working_folder_ /= inner;
    if (!fs::is_directory(working_folder_)) {
      throw Error(fmt::format("the source of {} has no folder '{}'", package_.name(), inner), "correct 'subdirectory'");
    }
  }
  environment_ = std::make_unique<environment::Environment>(spec(step), *log_);
}

void StepEnvironment::write_sources(lock::Sources& sources) {
  stack::Templates templates = test_ ? stack::test_templates(*test_) : stack::build_templates(*package_.settings);
  append(templates, options_.more_templates);
  Strings names = stack::placeholder_names(templates);
  if (!test_) add_unique(names, "source");
  const auto write = [&](const stack::PackageInCell& package, const fs::path& folder) {
    if (!options_.with_source) return sources.root_in(package, folder);
    // Also for an empty folder, so that a later shell or incremental run can continue from the files of this build.
    return sources.write_out(package, folder, source::Reuse::build_files, log_.get());
  };
  for (const std::string& name : names) {
    if (name == "commit") values_[name] = sources.commit(package_).value_or("");
    if (name == "source") values_[name] = write(package_, options_.folder / "source").string();
    if (name.starts_with("source:")) {
      const std::string other = name.substr(name.find(':') + 1);
      values_[name] = write(package_.sibling(other), options_.folder / "sources" / other).string();
    }
  }
  if (options_.with_source && values_.contains("source")) source_ = values_.at("source");
}

environment::Spec StepEnvironment::spec(const StepArgs& step) {
  const stack::Settings& settings = *package_.settings;
  environment::Spec spec{.root = step.workspace.root(),
                         .work = step.workspace.folder(),
                         .scratch = options_.folder / "environment",
                         .keep_scratch = options_.keep,
                         .fetch = step.resolver.sources().fetch_options(log_.get()),
                         .python = package_.cell().python,
                         .platform = package_.cell().platform,
                         .variables = options_.variables,
                         .pass_env = settings.pass_env,
                         .secrets = settings.secrets,
                         .indexes = step.resolver.sources().indexes(settings),
                         .time_limit = std::chrono::seconds(settings_.timeout)};
  if (!settings_.image.empty()) {
    const std::string image = step.resolver.image(settings_, package_.cell()).value();
    spec.container = {step.resolver.engine(),     image, package_.cell().arch, settings_.mounts, settings_.devices,
                      settings_.container_options};
  }
  if (const stack::Sdk& sdk = settings.sdk; !sdk.url.empty()) {
    const fs::path folder = sdk_folder_of(step.resolver, package_, settings_);
    const fs::path installer = environment::sdk_installer(folder, sdk.url);
    values_["sdk"] = folder.string();
    values_["installer"] = installer.string();
    spec.sdk = {sdk.url, sdk.sha256, folder, installer, sdk.install.script(settings.build.shell, values_)};
  }
  for (const char* name : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"}) spec.variables[name] = std::to_string(step.jobs);
  stack::Placeholders literal = values_;
  for (auto& [name, value] : literal) value = script::escape_dollars(value);
  for (const auto& [name, value] : settings_.env) spec.declared[name] = value.text(literal);
  for (const stack::Template& script : settings_.setup) spec.setup.push_back(script.script(settings_.shell, values_));
  spec.activate = stack::paths(settings_.activate, values_);
  if (!test_) {
    spec.library_paths = stack::paths(settings.library_paths, values_);
    spec.stub_paths = stack::paths(settings.stub_paths, values_);
    spec.visual_studio = settings.build.visual_studio;
    spec.msvc_toolset = settings.build.msvc_toolset;
    spec.compiler_cache = settings.build.compiler_cache;
  }
  return spec;
}

void StepEnvironment::install(const StepArgs& step) {
  const Strings packages = test_ ? package_.with_run_needs() : package_.resolved->build_closure(package_.name());
  auto wheels = mapped(step.paths_of(packages), [](const fs::path& path) { return environment::StackWheel{path}; });
  if (test_) wheels.back().extras = test_->extras;

  const Strings pins = step.resolver.requirements(package_, test_).value().pins;
  installer_ = std::make_unique<environment::Installer>(*environment_, wheels, pins);
  Strings lines = step.resolver.listed_requirements(package_, test_).value();
  append(lines, stack::texts(settings_.requirements, values_));
  installer_->install(lines, test_ ? step.workspace.root() : working_folder_);
}

void StepEnvironment::run(const stack::Template& script, const std::string& what, const std::string& hint) {
  if (script.empty()) return;
  environment_->require(environment_->run_script(script_of(script), {.folder = working_folder_}), what, hint);
}

bool StepEnvironment::probe(const std::string& name, const stack::Template& script, report::StepRecord& record) {
  constexpr size_t longest_output = size_t{64} * 1024;
  const ProcessResult result =
      environment_->run_script(script_of(script), {.folder = working_folder_, .capture = true, .merge_outputs = true});
  log_->write(result.out);
  log_->flush();
  if (result.timed_out) environment_->require(result, "the " + name);
  record.probes.push_back(
      {name, mask_secrets(script.written()), result.ok(), mask_secrets(result.out).substr(0, longest_output)});
  return result.ok();
}

void StepEnvironment::gather_evidence(const StepArgs& step, bool with_reports) {
  report::StepRecord& record = step.log.record();
  const fs::path kept = step.workspace.artifacts(step.planned.id);
  for (const std::string& pattern : stack::texts(settings_.artifacts, values_)) {
    const std::vector<fs::path> files = files_matching(working_folder_, pattern);
    if (files.empty()) step.log.warn(fmt::format("no file matches the artifact '{}'", pattern));
    for (const fs::path& file : files) {
      const fs::path inside = file.lexically_relative(working_folder_);
      const fs::path target = kept / (*inside.begin() == ".." ? file.filename() : inside);
      write_file_atomic(target, InputFile(file));
      add_unique(record.artifacts, step.workspace.relative(target));
    }
  }

  record.environment["python"] = environment_->python().version;
  if (const auto& container = environment_->spec().container) record.environment["image"] = container->image;
  for (const auto& [name, version] : environment::installed_packages(*environment_)) {
    record.installed.push_back(name + "==" + version);
  }
  if (const auto stats = environment_->compiler_cache_stats()) {
    record.compiler_cache = {environment_->spec().compiler_cache, stats->hits, stats->misses};
  }
  if (!with_reports) return;
  for (const stack::Template& script : settings_.report) {
    if (!probe("report", script, record)) step.log.warn(fmt::format("the report '{}' failed", script.written()));
  }
}

void StepEnvironment::with_evidence(const StepArgs& step, const std::function<bool()>& body) {
  bool with_reports = true;
  try {
    with_reports = body();
  } catch (const Error&) {
    // First, because the output of the reports would push the failure out of the excerpt.
    step.log.take_excerpt();
    try {
      gather_evidence(step, with_reports);
    } catch (const Error& second) {
      log_->line(second.what());
    }
    throw;
  }
  gather_evidence(step, with_reports);
}

fs::path sdk_folder_of(lock::InputResolver& resolver, const stack::PackageInCell& package, const stack::Step& step) {
  const stack::Sdk& sdk = package.settings->sdk;
  std::string recipe = sdk.install.partial(resolver.stack().placeholders(package.cell(), package.name()));
  if (!recipe.empty() && !step.image.empty()) recipe += "\n" + resolver.image(step, package.cell()).value();
  return environment::sdk_folder(resolver.sources().fetch_options().cache, sdk.sha256, recipe);
}

}  // namespace wheelyard::run
