#include "run/steps/step_environment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/os/file_state.hpp"
#include "environment/install/constraints.hpp"
#include "plan/placeholders.hpp"
#include "plan/setup_once.hpp"
#include "plan/step_spec.hpp"
#include "run/leftovers.hpp"
#include "run/steps/installed_set.hpp"
#include "run/steps/shared_setup.hpp"
#include "run/steps/stable_torch.hpp"
#include "stack/template_paths.hpp"

namespace wheelyard::run {
namespace {

// GitHub refuses a whole artifact, logs and all, for one name that Windows could not hold.
std::string portable_path(const fs::path& path) {
  std::string text;
  for (const char c : path.generic_string()) {
    text += contains(std::string_view("\":<>|*?\r\n"), c) ? percent_encode({&c, 1}) : std::string(1, c);
  }
  return text;
}

}  // namespace

StepEnvironment::StepEnvironment(OnlyFolders /*tag*/, const StepArgs& step, Options options)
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
  const Strings installed = test_ ? package_.with_run_needs() : package_.resolved->build_closure(package_.name());
  for (const auto& [name, value] :
       plan::version_placeholders(step.resolver, package_, templates(), installed, step.wheels)) {
    values_[name] = value;
  }
  write_sources(step.resolver.sources());
  working_folder_ = test_ || source_.empty() ? out() : source_;
  if (const std::string& inner = package_.settings->source.subdirectory; working_folder_ == source_ && !inner.empty()) {
    working_folder_ /= inner;
    if (!fs::is_directory(working_folder_)) {
      throw Error(fmt::format("the source of {} has no folder '{}'", package_.name(), inner), "correct 'subdirectory'");
    }
  }
}

StepEnvironment::StepEnvironment(const StepArgs& step, Options options)
    : StepEnvironment(OnlyFolders(), step, std::move(options)) {
  environment::Spec own = spec(step);
  if (const auto python = test_ ? std::nullopt : plan::python_of_shared_setup(step.resolver.stack(), package_)) {
    share_setup(step, *python, own);
  }
  environment_ = std::make_unique<environment::Environment>(std::move(own), *log_);
  for (const std::string& warning : environment_->activated().warnings) step.log.warn(warning);
}

void StepEnvironment::share_setup(const StepArgs& step, const std::string& python, environment::Spec& own) {
  SharedSetups only_this;
  shared_setup_ = (step.setups ? *step.setups : only_this).get(step, own, values_, [&](SharedSetup& setup) {
    Options options = options_;
    options.folder = setup.folder();
    options.keep = false;
    // Whichever step asks first, the scripts see what a build sees.
    options.only_inputs = true;
    options.whole_source = false;
    options.more_templates.clear();
    options.with_source = plan::setup_uses_build_folder(package_.settings->build);
    StepEnvironment folders(OnlyFolders(), step, std::move(options));
    environment::Spec shared = folders.spec(step);
    shared.setup_python = python;
    // The other builds hold their cores while they wait.
    for (const char* name : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"})
      shared.variables[name] = std::to_string(step.request.jobs);
    setup.run(std::move(shared), *log_);
    setup.may_have_read_history = folders.may_have_read_history();
  });
  if (shared_setup_->apply_to(options_.folder, own, *log_)) return;
  step.log.warn("build.setup runs for each build, because the container engine cannot save a container as an image");
  own.setup_python = python;
}

environment::Spec StepEnvironment::spec(const StepArgs& step) {
  environment::Spec spec = plan::step_spec(step.resolver, package_, settings_, options_.folder, values_);
  spec.keep_scratch = options_.keep;
  spec.fresh = step.request.fresh;
  spec.variables = options_.variables;
  if (!test_) spec.macros = torch_target_macros(step);
  for (const char* name : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"}) spec.variables[name] = std::to_string(step.jobs);
  return spec;
}

bool StepEnvironment::may_have_read_history() const {
  return (shared_setup_ && shared_setup_->may_have_read_history) ||
         !std::ranges::all_of(git_heads_, os::is_marked_unread);
}

stack::Templates StepEnvironment::templates() const {
  stack::Templates all = test_ ? stack::test_templates(*test_) : stack::build_templates(*package_.settings);
  append(all, options_.more_templates);
  return all;
}

void StepEnvironment::write_sources(lock::Sources& sources) {
  Strings names = stack::placeholder_names(templates());
  if (!test_) add_unique(names, "source");
  const auto write = [&](const stack::PackageInCell& package, const fs::path& folder) {
    if (!options_.with_source) return sources.root_in(package, folder);
    // Also for an empty folder, so that a later shell or incremental run can continue from the files of this build.
    const bool is_own = options_.only_inputs && !options_.whole_source && folder == options_.folder / "source";
    fs::path root = is_own ? sources.write_for_build(package, folder, source::Reuse::build_files, log_.get())
                           : sources.write_out(package, folder, source::Reuse::build_files, log_.get());
    for (const fs::path& top : sources.repositories_in(package, folder)) {
      if (!fs::exists(top / ".git")) continue;
      git_heads_.push_back(top / ".git" / "HEAD");
      os::mark_unread(git_heads_.back());
    }
    return root;
  };
  if (const auto inputs = options_.only_inputs ? sources.root_inputs(package_) : nullptr) {
    const fs::path root = options_.folder / "root";
    // A repair must find the libraries that the build left there.
    if (options_.with_source || !fs::exists(root)) {
      remove_tree(root);
      inputs->write_to(root);
    }
    values_["root"] = root.string();
  }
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

void StepEnvironment::install(const StepArgs& step) {
  const Strings packages = test_ ? package_.installed_for(*test_) : package_.resolved->build_closure(package_.name());
  auto wheels = mapped(packages, [&](const std::string& name) {
    return environment::StackWheel{.path = step.wheels.at(name).path, .sha256 = step.wheels.at(name).record.sha256};
  });
  if (test_) wheels.back() = {wheels.back().path, test_->extras};

  const Strings pins = step.resolver.requirements(package_, test_).value().pins;
  const Strings constraints = environment::read_constraints(*environment_, test_ == nullptr, working_folder_);
  installer_ = std::make_unique<environment::Installer>(*environment_, wheels, pins, constraints);
  Strings lines = step.resolver.listed_requirements(package_, test_).value();
  const fs::path& folder = test_ ? step.workspace.root() : working_folder_;
  append(lines, stack::requirement_texts(settings_.requirements, folder, values_));
  if (step.may_link && (!lines.empty() || !packages.empty())) {
    Strings constrained = lines;
    append(constrained, constraints);
    link_wheels(step, packages, constrained, pins);
  }
  installer_->install(lines, folder);
}

void StepEnvironment::link_wheels(const StepArgs& step, const Strings& packages, const Strings& lines,
                                  const Strings& pins) {
  const auto target = environment::target_for_links(*environment_);
  if (!target) return;
  lock::InstalledSet set{.conflicts = {"it has settings of its own"}};
  if (installer_->chooses_as_usual()) {
    lock::SetQuery query{*target, lines, supplied_wheels(step, packages), pins};
    if (test_) query.supplied.back().extras = test_->extras;
    set = step.resolver.installed_sets().find(query, environment_->spec().indexes);
  }
  if (!set.is_whole())
    log_->line("The installer decides, because " + (set.conflicts.empty() ? set.gaps : set.conflicts).front());
  if (!set.conflicts.empty()) set.wheels.clear();
  const auto as_chosen = [](const lock::IndexWheel& wheel) {
    return environment::ChosenWheel{wheel.path, wheel.sha256};
  };
  installer_->link(std::make_unique<environment::LinkedWheels>(*environment_, *target, step.jobs),
                   mapped(set.wheels, as_chosen), set.is_whole());
}

void StepEnvironment::unlink_wheels() {
  if (installer_ && installer_->linked()) installer_->linked()->remove();
}

void StepEnvironment::run(const stack::Template& script, const std::string& what, const std::string& hint,
                          const Variables& variables) {
  if (script.empty()) return;
  environment_->require(environment_->run_script(script_of(script), {working_folder_, variables}), what, hint);
}

bool StepEnvironment::probe(const std::string& name, const stack::Template& script, report::StepRecord& record) {
  constexpr size_t longest_output = size_t{64} * 1024;
  const ProcessResult result =
      environment_->run_script(script_of(script), {.folder = working_folder_, .capture = true, .merge_outputs = true});
  if (result.timed_out) environment_->require(result, "the " + name);
  // Only the start of a long output is kept, and that may end in half a secret.
  std::string output = mask_secrets(result.out);
  if (result.out.size() >= 4 * longest_output)
    output.resize(output.size() - std::min(output.size(), 2 * longest_output));
  record.probes.push_back({name, mask_secrets(script.written()), result.ok(), output.substr(0, longest_output)});
  return result.ok();
}

void StepEnvironment::gather_evidence(const StepArgs& step, bool with_reports) {
  report::StepRecord& record = step.log.record();
  const fs::path kept = step.workspace.artifacts(step.planned.id);
  for (const stack::Template& glob : settings_.artifacts) {
    const std::vector<fs::path> files = stack::files_named_by(glob, working_folder_, values_);
    if (files.empty()) step.log.warn(fmt::format("no file matches the artifact '{}'", glob.text(values_)));
    for (const fs::path& file : files) {
      const fs::path inside = file.lexically_relative(working_folder_);
      const fs::path target = kept / portable_path(*inside.begin() == ".." ? file.filename() : inside);
      write_file_atomic(target, InputFile(file));
      add_unique(record.artifacts, step.workspace.relative(target));
    }
  }

  record.environment["python"] = environment_->python().version;
  for (const auto& [name, value] : environment_->supplies().facts()) record.environment[name] = value;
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
  const auto linked = [&] { return installer_ ? installer_->linked() : nullptr; };
  bool with_reports = true;
  try {
    with_reports = body();
  } catch (const Error&) {
    // First, because the output of the reports would push the failure out of the excerpt.
    step.log.take_excerpt();
    try {
      if (linked()) linked()->check_unshared_changes();
      gather_evidence(step, with_reports);
    } catch (const Error& second) {
      log_->line(second.what());
    }
    throw;
  }
  if (linked()) linked()->check_unshared_changes();
  gather_evidence(step, with_reports);
  if (linked()) linked()->keep_bytecode();
}

}  // namespace wheelyard::run
