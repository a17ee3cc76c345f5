#include "run/step_environment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "run/leftovers.hpp"

namespace wheelyard::run {

StepEnvironment::StepEnvironment(StepContext& step, Options options)
    : run_(step.run),
      unit_(step.unit),
      options_(std::move(options)),
      machine_(options_.test ? static_cast<const stack::Step&>(*options_.test) : unit_.settings->build),
      log_(step.log()),
      values_(run_.request.stack.placeholders(unit_.cell(), unit_.name())) {
  if (!options_.keep) {
    discard_if_killed(options_.folder);
    remove_tree(options_.folder);
  }
  make_folders(out());
  values_["root"] = run_.workspace.root().string();
  values_["date"] = run_.resolver.date();
  values_["out"] = out().string();
  for (const auto& [name, value] : options_.values) values_[name] = value;
  write_sources();
  working_folder_ = options_.test || source_.empty() ? out() : source_;
  if (const std::string& inner = unit_.settings->source.subdirectory; working_folder_ == source_ && !inner.empty()) {
    working_folder_ /= inner;
    if (!fs::is_directory(working_folder_)) {
      throw Error(fmt::format("the source of {} has no folder '{}'", unit_.name(), inner), "correct 'subdirectory'");
    }
  }
  environment_ = std::make_unique<environment::Environment>(spec(step.jobs), *log_);
}

void StepEnvironment::write_sources() {
  lock::Sources& sources = run_.resolver.sources();
  stack::Templates templates =
      options_.test ? stack::test_templates(*options_.test) : stack::build_templates(*unit_.settings);
  append(templates, options_.more_templates);
  Strings names = stack::placeholder_names(templates);
  if (!options_.test) add_unique(names, "source");
  const auto write = [&](const stack::PackageInCell& unit, const fs::path& folder) {
    if (!options_.with_source) return sources.root_in(unit, folder);
    // Even into an emptied folder, so that a shell or an incremental run can carry on from a failure here.
    return sources.materialize(unit, folder, source::Reuse::build_files, log_.get());
  };
  for (const std::string& name : names) {
    if (name == "commit") values_[name] = sources.commit(unit_).value_or("");
    if (name == "source") values_[name] = write(unit_, options_.folder / "source").string();
    if (name.starts_with("source:")) {
      const std::string other = name.substr(name.find(':') + 1);
      values_[name] = write(unit_.sibling(other), options_.folder / "sources" / other).string();
    }
  }
  if (options_.with_source && values_.contains("source")) source_ = values_.at("source");
}

environment::Spec StepEnvironment::spec(unsigned jobs) {
  const stack::Settings& settings = *unit_.settings;
  lock::InputResolver& resolver = run_.resolver;
  environment::Spec spec{.root = run_.workspace.root(),
                         .work = run_.workspace.folder(),
                         .scratch = options_.folder / "environment",
                         .keep_scratch = options_.keep,
                         .fetch = resolver.sources().fetch_options(log_.get()),
                         .python = unit_.cell().python,
                         .platform = unit_.cell().platform,
                         .variables = options_.variables,
                         .pass_env = settings.pass_env,
                         .secrets = settings.secrets,
                         .indexes = resolver.sources().indexes(settings),
                         .time_limit = std::chrono::seconds(machine_.timeout)};
  if (!machine_.image.empty()) {
    const std::string image = resolver.image(machine_, unit_.cell()).value();
    spec.container = {resolver.engine(), image, unit_.cell().arch, {}, machine_.devices, machine_.container_options};
    for (const stack::Mount& mount : machine_.mounts) {
      spec.container->mounts.push_back({mount.host, mount.target, mount.read_only});
    }
  }
  if (const stack::Sdk& sdk = settings.sdk; !sdk.url.empty()) {
    const fs::path folder = sdk_folder_of(resolver, unit_, machine_);
    const fs::path installer = environment::sdk_installer(folder, sdk.url);
    values_["sdk"] = folder.string();
    values_["installer"] = installer.string();
    spec.sdk = {sdk.url, sdk.sha256, folder, installer, sdk.install.script(settings.build.shell, values_)};
  }
  for (const char* name : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"}) spec.variables[name] = std::to_string(jobs);
  stack::Placeholders literal = values_;
  for (auto& [name, value] : literal) value = environment::escape_dollars(value);
  for (const auto& [name, value] : machine_.env) spec.declared[name] = value.text(literal);
  for (const stack::Template& script : machine_.setup) spec.setup.push_back(script.script(machine_.shell, values_));
  spec.activate = stack::paths(machine_.activate, values_);
  if (!options_.test) {
    spec.library_paths = stack::paths(settings.library_paths, values_);
    spec.stub_paths = stack::paths(settings.stub_paths, values_);
    spec.visual_studio = settings.build.visual_studio;
    spec.msvc_toolset = settings.build.msvc_toolset;
    spec.compiler_cache = settings.build.compiler_cache;
  }
  return spec;
}

void StepEnvironment::install() {
  const stack::Test* test = options_.test;
  const Strings packages = test ? unit_.with_run_needs() : unit_.resolved->build_closure(unit_.name());
  const std::vector<plan::FinishedWheel> products = run_.products_of(unit_, packages);
  std::vector<environment::StackWheel> wheels;
  wheels.reserve(products.size());
  for (const plan::FinishedWheel& product : products) wheels.push_back({product.path});
  if (test) wheels.back().extras = test->extras;

  const Strings pins = run_.resolver.requirements(unit_, test).value().pins;
  installer_ = std::make_unique<environment::Installer>(*environment_, wheels, pins);
  Strings lines = run_.resolver.listed_requirements(unit_, test).value();
  for (const std::string& line : stack::texts(machine_.requirements, values_)) lines.push_back(line);
  installer_->install(lines, test ? run_.workspace.root() : working_folder_);
}

void StepEnvironment::run(const stack::Template& script, const std::string& what, const std::string& hint) {
  if (script.empty()) return;
  environment_->require(environment_->run_script(prepared(script), {.folder = working_folder_}), what, hint);
}

bool StepEnvironment::probe(const std::string& name, const stack::Template& script, report::StepRecord& record) {
  constexpr size_t longest_output = size_t{64} * 1024;
  const ProcessResult result =
      environment_->run_script(prepared(script), {.folder = working_folder_, .capture = true, .merge_outputs = true});
  log_->write(result.out);
  log_->flush();
  if (result.timed_out) environment_->require(result, "the " + name);
  record.probes.push_back(
      {name, mask_secrets(script.written()), result.ok(), mask_secrets(result.out).substr(0, longest_output)});
  return result.ok();
}

void StepEnvironment::gather_evidence(StepContext& step) {
  report::StepRecord& record = step.record;
  const fs::path kept = run_.workspace.artifacts(step.planned.id);
  for (const std::string& pattern : stack::texts(machine_.artifacts, values_)) {
    const std::vector<fs::path> files = files_matching(working_folder_, pattern);
    if (files.empty()) step.warn(fmt::format("no file matches the artifact '{}'", pattern));
    for (const fs::path& file : files) {
      const fs::path inside = file.lexically_relative(working_folder_);
      const fs::path target = kept / (*inside.begin() == ".." ? file.filename() : inside);
      write_file_atomic(target, InputFile(file));
      add_unique(record.artifacts, run_.workspace.relative(target));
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
  if (record.state == report::State::skipped) return;
  for (const stack::Template& script : machine_.report) {
    if (!probe("report", script, record)) step.warn(fmt::format("the report '{}' failed", script.written()));
  }
}

void StepEnvironment::with_evidence(StepContext& step, const std::function<void()>& body) {
  try {
    body();
  } catch (const Error&) {
    // What the reports print must not push the failure out of the excerpt.
    step.digest_log();
    try {
      gather_evidence(step);
    } catch (const Error& second) {
      log_->line(second.what());
    }
    throw;
  }
  gather_evidence(step);
}

fs::path sdk_folder_of(lock::InputResolver& resolver, const stack::PackageInCell& unit, const stack::Step& machine) {
  const stack::Sdk& sdk = unit.settings->sdk;
  std::string recipe = sdk.install.partial(resolver.stack().placeholders(unit.cell(), unit.name()));
  if (!recipe.empty() && !machine.image.empty()) recipe += "\n" + resolver.image(machine, unit.cell()).value();
  return environment::sdk_folder(resolver.sources().fetch_options().cache, sdk.sha256, recipe);
}

}  // namespace wheelyard::run
