#include "plan/step_inputs.hpp"

#include <algorithm>
#include <optional>

#include "audit/sdks.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/system.hpp"
#include "base/version.hpp"
#include "environment/provision/python.hpp"
#include "packaging/name.hpp"
#include "packaging/tag.hpp"
#include "plan/path_search.hpp"
#include "plan/setup_once.hpp"

namespace wheelyard::plan {
namespace {

using cache::Inputs;
using stack::PackageInCell;

bool counts_for(InputKind kind, Use use) {
  using enum Use;
  const auto is_one_of = [&](std::initializer_list<Use> uses) { return contains(uses, use); };
  // clang-format off
  switch (kind) {
    case InputKind::build_setting:  return is_one_of({build_key,             sharing, dependants, recipe, old_recipe});
    case InputKind::build_context:  return is_one_of({build_key,             sharing, dependants, recipe});
    case InputKind::image_name:     return is_one_of({                                dependants, recipe, old_recipe});
    case InputKind::repair_setting: return is_one_of({           repair_key,          dependants, recipe, old_recipe});
    case InputKind::version:        return is_one_of({build_key, repair_key,                      recipe, old_recipe});
    case InputKind::machine:        return is_one_of({build_key,             sharing, dependants});
    case InputKind::surroundings:   return is_one_of({build_key,             sharing});
    case InputKind::python:         return is_one_of({build_key});
    case InputKind::requested_pins: return is_one_of({                       sharing});
    case InputKind::cell_name:      return is_one_of({                       sharing, dependants});
    case InputKind::repair_tool:    return is_one_of({           repair_key});
    case InputKind::absent_script:  return is_one_of({                                            recipe});
    case InputKind::taken_file:     return is_one_of({                                            recipe, old_recipe});
    case InputKind::taken_release:  return is_one_of({                                dependants});
    case InputKind::count:          break;
  }
  // clang-format on
  return false;
}

// `plan` ignores a missing image or Python, because another machine may build. `run` has already failed on it.
template <class Find>
auto unless_missing_in_plan(const lock::InputResolver& resolver, Find&& find) -> decltype(find()) {
  try {
    return find();
  } catch (const Error&) {
    if (!resolver.offline()) throw;
    return std::nullopt;
  }
}

// Adds templates with the stack's placeholders filled in.
class TemplateInputs {
 public:
  TemplateInputs(Inputs& inputs, stack::Placeholders values) : inputs_(inputs), values_(std::move(values)) {
    // These would make every folder and every Python differ. The cell is an input of its own.
    for (const char* name : {"root", "python", "abi", "cell"}) values_.erase(name);
  }

  void add(const char* name, stack::Templates templates) {
    std::erase(templates, stack::Template());
    add_even_if_empty(name, templates);
  }

  void add_even_if_empty(const std::string& name, const stack::Templates& templates) {
    inputs_.add_list(name, mapped(templates, [&](const auto& text) { return mask_secrets(text.partial(values_)); }));
  }

  // A variable that is set and empty differs from one that is not set.
  void add_variables(const stack::TemplateMap& variables) {
    for (const auto& [name, value] : variables) add_even_if_empty("variable " + name, {value});
  }

 private:
  Inputs& inputs_;
  stack::Placeholders values_;
};

// False if there is no such file.
bool add_file(Inputs& inputs, const std::string& name, const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return false;
  inputs.add_opaque(name, file_sha256_hex(path));
  return true;
}

// A script that a command names as {root}/PATH affects the build as much as the command does.
void add_files_under_root(Inputs& inputs, const stack::Templates& templates, const stack::Placeholders& values,
                          const fs::path& root) {
  constexpr std::string_view mark = "{root}/";
  for (const stack::Template& written : templates) {
    if (written.written().find("{root}") == std::string::npos) continue;
    const std::string text = replace_all(written.partial(values), "{root}\\", mark);
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at)) {
      at += mark.size();
      const std::string path = text.substr(at, text.find_first_of(" \t\n\"';&|)<>:", at) - at);
      add_file(inputs, "file " + path, root / path);
    }
  }
}

// The values of the placeholders that only a step fills in.
void add_placeholders(Inputs& inputs, lock::InputResolver& resolver, const PackageInCell& package,
                      const Strings& placeholders) {
  lock::Sources& sources = resolver.sources();
  for (const std::string& name : placeholders) {
    if (name.starts_with("source:")) {
      const std::string other = name.substr(name.find(':') + 1);
      inputs.add_if_resolved("source of " + other, sources.content_id(package.sibling(other)));
    }
    if (name.starts_with("version:")) {
      // Empty if only its build can tell. The step then installs that wheel, which is an input of its own.
      const std::string other = name.substr(name.find(':') + 1);
      inputs.add_if_resolved("version of " + other, resolver.version_before_build(package.sibling(other)));
    }
    if (name == "source") inputs.add_if_resolved("source", sources.content_id(package));
    if (name == "commit") inputs.add_if_resolved("commit", sources.commit(package));
    if (name == "date") inputs.add("date", resolver.date());
  }
}

void add_passed_variables(Inputs& inputs, const stack::Settings& settings) {
  const Variables callers = settings.pass_env.empty() ? Variables() : current_variables();
  for (const std::string& name : settings.pass_env) {
    if (callers.contains(name) && !contains(settings.secrets, name)) {
      inputs.add_opaque("passed variable " + name, "=" + callers.at(name));
    }
  }
}

// Each system's usual shell is left out, so that a pure wheel has one recipe on all of them.
std::string shell_input(const stack::Step& step, const stack::Cell& cell) {
  if (step.shell == script::Shell::powershell) return "powershell";
  return step.shell == script::Shell::bash && cell.system == stack::System::windows ? "bash" : "";
}

void add_build_settings(Inputs& inputs, const stack::Stack& stack, const PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  const stack::Build& build = settings.build;
  inputs.add("stated version", settings.versioning.version);
  inputs.add("subdirectory", settings.source.subdirectory);
  for (const fs::path& patch : settings.source.patches) add_file(inputs, "patch " + patch.filename().string(), patch);

  stack::Placeholders values = stack.placeholders(package.cell(), package.name());
  add_files_under_root(inputs, build_templates(settings), values, stack.root);
  TemplateInputs written(inputs, std::move(values));
  written.add("build.setup", build.setup);
  written.add("activate", build.activate);
  written.add("build.requires", build.requirements);
  written.add("build.before", {build.before});
  written.add("build.command", {build.command});
  if (!build.command.empty()) written.add("build.output", {build.output});
  written.add("library-paths", settings.library_paths);
  written.add("stub-paths", settings.stub_paths);
  written.add("generated.command", {settings.generated.command});
  written.add("sdk.install", {settings.sdk.install});
  written.add_variables(build.env);
  for (const auto& [name, script] : build.env_from) written.add_even_if_empty("script for " + name, {script});
  for (const auto& [name, items] : build.config_settings) written.add_even_if_empty("config setting " + name, items);
  inputs.add_list("generated.files", settings.generated.files);
  inputs.add("sdk", settings.sdk.sha256);
  inputs.add("shell", shell_input(build, package.cell()));
  inputs.add("visual-studio", build.visual_studio);
  inputs.add("msvc-toolset", build.msvc_toolset);
  if (has_torch_target(settings))
    inputs.add("torch-target", build.torch_target.empty() ? "default" : build.torch_target);
  // Only then is the build judged by whether its compilers took the target.
  if (has_torch_target(settings) && settings.pin_needs == "stable") inputs.add("stable ABI", "required");
  inputs.add("build.toolchain", build.toolchain);
  if (build.image.empty() && build.python_from != "host") inputs.add("build.python-from", build.python_from);
  inputs.add_list("build needs", package.resolved->build_closure(package.name()));
}

void add_repair_settings(Inputs& inputs, const stack::Settings& settings) {
  inputs.add("rename", settings.rename);
  inputs.add("wheel-variant", settings.wheel_variant);
  inputs.add_list("add-requires", settings.add_requires);
  inputs.add_list("remove-requires", settings.remove_requires);
  inputs.add_list("run-needs", settings.run_needs);
  inputs.add("pin-needs", settings.pin_needs);
  inputs.add_list("provided", audit::with_sdks_expanded(settings.provided));
  inputs.add("repair.enabled", settings.repair.enabled ? "" : "false");
  inputs.add("repair.plat", settings.repair.plat);
  inputs.add_list("repair.exclude", settings.repair.exclude);
  inputs.add_list("repair.include", settings.repair.include);
  inputs.add_list("repair.no-mangle", settings.repair.no_mangle);
  inputs.add_list("repair.keep-targets", settings.repair.keep_targets);
  inputs.add("repair.strip", settings.repair.strip ? "true" : "");
}

void add_repair_scripts(Inputs& inputs, const stack::Stack& stack, const PackageInCell& package) {
  const stack::Repair& repair = package.settings->repair;
  TemplateInputs written(inputs, stack.placeholders(package.cell(), package.name()));
  written.add("repair.before", {repair.before});
  written.add("repair.command", {repair.command});
  written.add("repair.after", {repair.after});
}

void add_indexes(Inputs& inputs, const stack::Settings& settings) {
  Strings indexes = settings.extra_index_urls;
  if (!settings.index_url.empty()) indexes.insert(indexes.begin(), settings.index_url);
  inputs.add_list("indexes", mapped(indexes, without_credentials));
}

void add_activation_scripts(WheelInputs& inputs, const stack::Build& build, const stack::Placeholders& values,
                            const fs::path& root) {
  for (const stack::Template& script : build.activate) {
    const std::string name = "activation script " + script.written();
    const fs::path path = host_path_of(build, (root / script.partial(values)).string(), root);
    if (path.empty() || add_file(inputs[InputKind::build_context], name, path)) continue;
    // A job that only takes the wheel from the handover need not have the SDK that built it.
    if (!path.lexically_normal().string().starts_with((root / "").string())) {
      inputs[InputKind::absent_script].add_unresolved(name);
    }
  }
}

void add_container(Inputs& inputs, lock::InputResolver& resolver, const PackageInCell& package) {
  const stack::Build& build = package.settings->build;
  inputs.add_if_resolved(
      "image", unless_missing_in_plan(resolver, [&] { return resolver.image_identity(build, package.cell()); }));
  const auto describe = [&](const stack::Mount& mount) {
    return replace_all(mount.host + ":" + mount.target, resolver.stack().root.string(), "{root}");
  };
  inputs.add_list("mounts", mapped(build.mounts, describe));
  inputs.add_list("devices", build.devices);
}

void add_host_python(WheelInputs& inputs, const lock::InputResolver& resolver, const PackageInCell& package) {
  const stack::Build& build = package.settings->build;
  const stack::Cell& cell = package.cell();
  // An activation script or `setup` may supply the Python. Only the build can then tell that it is missing.
  if (const auto python = environment::try_find_host_python(cell.python, cell.arch)) {
    inputs[InputKind::python].add("interpreter", python->identity);
  } else if (build.activate.empty() && build.setup.empty()) {
    if (!resolver.offline()) environment::find_host_python(cell.python, cell.arch);  // throws
    inputs[InputKind::python].add_unresolved("interpreter");
  }
}

// Those that wheelyard obtains. Unresolved if `plan` cannot know them.
void add_tools(Inputs& of_python, Inputs& of_machine, lock::InputResolver& resolver, const PackageInCell& package,
               const stack::Test* test) {
  const auto tools = unless_missing_in_plan(resolver, [&] { return resolver.tools(package, test); });
  if (!tools) return of_python.add_unresolved("interpreter");
  const auto add = [](Inputs& inputs, const char* name, const std::optional<environment::Tool>& tool) {
    if (tool) inputs.add(name, tool->identity());
  };
  add(of_python, "interpreter", tools->python);
  add(of_python, "interpreter of the oldest system", tools->oldest_python);
  add(of_machine, "toolchain", tools->compilers);
  add(of_machine, "oldest system", tools->oldest_system);
}

// The line may also be an option or a path, which no pin is named after.
std::string project_at_start_of(const std::string& line) {
  const auto is_in_name = [](char c) { return is_letter_or_digit(c) || c == '-' || c == '_' || c == '.'; };
  return packaging::normalize_name(std::string(line.begin(), std::ranges::find_if_not(line, is_in_name)));
}

// An older Python often gets an older release of these, and nothing of them is needed to use the wheel.
bool is_build_tool(const std::string& project) {
  static const Strings tools = split(
      "setuptools setuptools-* wheel packaging pip build flit-core flit-scm hatchling hatch-* poetry-core pdm-backend "
      "uv-build scikit-build scikit-build-core meson meson-python maturin cmake ninja cython nanobind versioneer",
      ' ');
  return matches_any(tools, project);
}

void add_build_requirements(WheelInputs& inputs, lock::InputResolver& resolver, const PackageInCell& package) {
  const auto requirements = resolver.requirements(package, nullptr);
  if (!requirements) return inputs[InputKind::python].add_unresolved("build requirements");
  Strings all = requirements->pins;
  for (const std::string& line : requirements->lines) add_unique(all, mask_secrets(line));
  inputs[InputKind::python].add_list("build requirements", all);

  // What those need in turn often differs between Pythons, and is no reason to build an abi3 wheel twice.
  Strings requested = mapped(requirements->lines, project_at_start_of);
  std::erase_if(requested, is_build_tool);
  const auto is_requested = [&](const std::string& pin) { return contains(requested, project_at_start_of(pin)); };
  inputs[InputKind::requested_pins].add_list("requested pins", filtered(requirements->pins, is_requested));
}

void add_git_history(Inputs& inputs, lock::InputResolver& resolver, const PackageInCell& package) {
  const auto seen = resolver.sources().histories().seen_by_build(package);
  return seen ? inputs.add_list("git history", *seen) : inputs.add_unresolved("git history");
}

}  // namespace

Inputs WheelInputs::select(Use use) const {
  Inputs selected;
  for (size_t kind = 0; kind < by_kind_.size(); ++kind) {
    if (!counts_for(static_cast<InputKind>(kind), use)) continue;
    for (const Inputs::Part& part : by_kind_[kind].parts()) selected.insert(part);
  }
  return selected;
}

std::string WheelInputs::digest(Use use) const {
  std::string text;
  for (size_t kind = 0; kind < by_kind_.size(); ++kind) {
    if (counts_for(static_cast<InputKind>(kind), use)) text += by_kind_[kind].serialized();
  }
  return sha256_hex(text);
}

std::string WheelInputs::digest_without_sources() const {
  static const Strings sources{"source",       "source of *", "patch *", "version", "stated version",
                               "version of *", "commit",      "date",    "git *"};
  const Inputs all = select(Use::build_key);
  std::string text;
  for (const Inputs::Part& part : all.parts()) {
    if (!matches_any(sources, part.name)) text += part.name + part.digest;
  }
  return sha256_hex(text);
}

std::string WheelInputs::old_recipe() const {
  const Inputs inputs = select(Use::old_recipe);
  return inputs.unresolved().empty() ? inputs.key() : "";
}

WheelInputs describe_written_inputs(const stack::Stack& stack, const PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  WheelInputs inputs;
  inputs[InputKind::build_setting].add("package", settings.name);
  if (!settings.is_built()) return inputs;
  add_build_settings(inputs[InputKind::build_setting], stack, package);
  add_repair_settings(inputs[InputKind::repair_setting], settings);
  add_repair_scripts(inputs[InputKind::repair_setting], stack, package);
  inputs[InputKind::image_name].add("image", settings.build.image);
  Inputs& context = inputs[InputKind::build_context];
  add_indexes(context, settings);
  if (!settings.build.image.empty()) {
    context.add_opaque("container options", mask_secrets(join(settings.build.container_options, "\n")));
  }
  return inputs;
}

WheelInputs describe_inputs(lock::InputResolver& resolver, const PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  const stack::Stack& stack = resolver.stack();
  const stack::Cell& cell = package.cell();
  WheelInputs inputs = describe_written_inputs(stack, package);
  inputs[settings.is_built() ? InputKind::build_setting : InputKind::taken_file].add_if_resolved(
      "source", resolver.sources().build_id(package));
  if (!settings.is_built()) {
    // The files of one release lie in one folder, or on one index.
    const stack::Source& source = settings.source;
    const bool is_file = source.local || has_scheme(source.location);
    Inputs& release = inputs[InputKind::taken_release];
    release.add("place", is_file ? fs::path(source.location).parent_path().string() : source.index);
    const auto file = resolver.sources().locked(package).value_or(stack::LockedSource{});
    if (const auto name = packaging::WheelName::try_parse(file.filename)) {
      release.add_list("name", {name->project(), name->build, name->variant});
    }
    add_indexes(release, settings);
    return inputs;
  }

  // As they were when the run began, which is how they are applied.
  for (const fs::path& patch : settings.source.patches) {
    const std::string text = resolver.sources().local_file(patch).value_or("");
    inputs[InputKind::build_setting].add_opaque("patch " + patch.filename().string(), sha256_hex(text));
  }
  Strings placeholders = stack::placeholder_names(build_templates(settings));
  std::erase(placeholders, "source");
  if (const auto root = resolver.sources().root_inputs(package)) {
    inputs[InputKind::build_context].add_opaque("inputs under {root}", root->digest());
  }
  for (const auto& [name, value] : stack.placeholders(cell, package.name())) {
    const bool names_python = name == "python" || name == "abi" || name == "cell";
    if (names_python && contains(placeholders, name)) inputs[InputKind::surroundings].add("{" + name + "}", value);
  }
  add_placeholders(inputs[InputKind::build_setting], resolver, package, placeholders);
  inputs[InputKind::version].add_if_resolved("version", resolver.version_input(package));
  if (contains(placeholders, "version")) inputs[InputKind::surroundings].merge(inputs[InputKind::version]);
  inputs[InputKind::python].add("target", cell.plain_id);
  if (contains(placeholders, "cell")) {
    inputs[InputKind::cell_name].add_list("platform and variant", {cell.platform, cell.variant});
  }

  stack::Placeholders values = stack.placeholders(cell, package.name());
  values["root"] = stack.root.string();
  TemplateInputs(inputs[InputKind::surroundings], values).add("build.probe", {settings.build.probe});
  if (settings.build.image.empty()) {
    if (settings.build.python_from == "host") add_host_python(inputs, resolver, package);
    add_tools(inputs[InputKind::python], inputs[InputKind::machine], resolver, package, nullptr);
  } else {
    add_container(inputs[InputKind::machine], resolver, package);
  }
  if (const auto python = python_of_shared_setup(stack, package)) {
    inputs[InputKind::surroundings].add("Python of the shared set-up", *python);
  }
  add_activation_scripts(inputs, settings.build, values, stack.root);
  add_passed_variables(inputs[InputKind::build_context], settings);
  add_build_requirements(inputs, resolver, package);
  add_git_history(inputs[InputKind::build_context], resolver, package);

  inputs[InputKind::repair_tool].add("wheelyard", program_version());
  if (const auto pins = resolver.pins_of_installed_set(package)) {
    inputs[InputKind::repair_tool].add_list("wheels to link to", *pins);
  } else {
    inputs[InputKind::repair_tool].add_unresolved("wheels to link to");
  }
  if (!settings.versioning.local_version.empty() && resolver.metadata_differs_by_variant(package)) {
    inputs[InputKind::repair_tool].add("metadata by variant", "differs");
  }
  return inputs;
}

Inputs test_inputs(lock::InputResolver& resolver, const PackageInCell& package, const stack::Test& test) {
  const stack::Settings& settings = *package.settings;
  const stack::Cell& cell = package.cell();
  const stack::Templates templates = test_templates(test);
  Inputs inputs;
  add_placeholders(inputs, resolver, package, stack::placeholder_names(templates));
  add_passed_variables(inputs, settings);
  TemplateInputs written(inputs, resolver.stack().placeholders(cell, package.name()));
  written.add("templates", templates);
  written.add("command", {test.command});
  written.add("sdk.install", {settings.sdk.install});
  written.add_variables(test.env);
  inputs.add("sdk", settings.sdk.sha256);
  inputs.add("shell", shell_input(test, cell));
  inputs.add_list("imports", test.imports);
  inputs.add_list("extras", test.extras);
  for (const auto& [name, line] : test.replace_needs) inputs.add("in place of " + name, mask_secrets(line));
  inputs.add("timeout", std::to_string(test.timeout));
  const auto machine = [&]() -> std::optional<std::string> {
    if (test.image.empty() && settings.build.python_from != "host") return settings.build.python_from;
    if (test.image.empty()) return environment::find_host_python(cell.python, cell.arch).identity;
    return resolver.image_identity(test, cell);
  };
  inputs.add_if_resolved("machine", unless_missing_in_plan(resolver, machine));
  add_tools(inputs, inputs, resolver, package, &test);
  return inputs;
}

}  // namespace wheelyard::plan
