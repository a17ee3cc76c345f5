#include "plan/step_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/system.hpp"
#include "base/version.hpp"
#include "environment/provision/compiler.hpp"
#include "environment/provision/python.hpp"
#include "lock/versions.hpp"

namespace wheelyard::plan {
namespace {

void add_known(cache::Inputs& inputs, std::string name, const std::optional<std::string>& value) {
  if (value) {
    inputs.add(std::move(name), *value);
  } else {
    inputs.add_unresolved(std::move(name));
  }
}

// A run has met any failure here while making its lock. A plan goes on: the thing may be on the machine that builds.
template <class Find>
std::optional<std::string> on_this_machine(const lock::InputResolver& resolver, Find&& find) {
  try {
    return find();
  } catch (const Error&) {
    if (!resolver.offline()) throw;
    return std::nullopt;
  }
}

class TemplateInputs {
 public:
  TemplateInputs(cache::Inputs& inputs, stack::Placeholders values) : inputs_(inputs), values_(std::move(values)) {
    // These would make every cell and every folder differ. A build's key names its cell and Python by itself.
    for (const char* name : {"root", "python", "abi", "cell"}) values_.erase(name);
  }

  void add(const char* name, const stack::Template& text) {
    if (!text.empty()) inputs_.add_list(name, {mask_secrets(text.partial(values_))});
  }

  void add(const char* name, const stack::Templates& templates) {
    if (templates.empty()) return;
    Strings texts;
    for (const stack::Template& text : templates) {
      if (!text.empty()) texts.push_back(mask_secrets(text.partial(values_)));
    }
    inputs_.add_list(name, std::move(texts));
  }

  // Empty ones too.
  void add_all(const std::string& name, const stack::Templates& templates) {
    Strings texts;
    for (const stack::Template& text : templates) texts.push_back(mask_secrets(text.partial(values_)));
    inputs_.add_list(name, texts);
  }

  void add_each(const std::string& prefix, const stack::TemplateMap& variables) {
    // A variable that is set and empty differs from one that is not set.
    for (const auto& [name, value] : variables) add_all(prefix + name, {value});
  }

 private:
  cache::Inputs& inputs_;
  stack::Placeholders values_;
};

void add_file(cache::Inputs& inputs, const std::string& name, const fs::path& path) {
  std::error_code error;
  if (fs::is_regular_file(path, error)) inputs.add_opaque(name, file_sha256_hex(path));
}

// Scripts that a command names as {root}/PATH decide the build as much as the command does.
void add_files_under_root(cache::Inputs& inputs, const stack::Templates& templates, const stack::Placeholders& values,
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

// What the placeholders that only a step fills in will stand for.
void add_placeholders(cache::Inputs& inputs, lock::InputResolver& resolver, const stack::PackageInCell& unit,
                      const stack::Templates& templates) {
  lock::Sources& sources = resolver.sources();
  for (const std::string& name : stack::placeholder_names(templates)) {
    if (name.starts_with("source:")) {
      const std::string other = name.substr(name.find(':') + 1);
      add_known(inputs, "source of " + other, sources.content_id(unit.sibling(other)));
    }
    if (name == "source") add_known(inputs, "source", sources.content_id(unit));
    if (name == "commit") add_known(inputs, "commit", sources.commit(unit));
    if (name == "date") inputs.add("date", resolver.date());
  }
}

void add_passed_variables(cache::Inputs& inputs, const stack::Settings& settings) {
  const Variables callers = settings.pass_env.empty() ? Variables() : current_variables();
  for (const std::string& name : settings.pass_env) {
    if (callers.contains(name) && !contains(settings.secrets, name)) {
      inputs.add_opaque("passed variable " + name, "=" + callers.at(name));
    }
  }
}

bool takes_version_from_git(const Strings& requirements) {
  return mentions_any(join(requirements, "\n"), {"scm", "vcs", "versioneer", "versioning"});
}

void add_machine(cache::Inputs& inputs, lock::InputResolver& resolver, const stack::PackageInCell& unit,
                 const stack::Placeholders& values) {
  const stack::Build& build = unit.settings->build;
  if (!build.image.empty()) {
    add_known(inputs, "image", on_this_machine(resolver, [&] { return resolver.image_identity(build, unit.cell()); }));
    Strings mounts;
    for (const stack::Mount& mount : build.mounts) mounts.push_back(mount.host + ":" + mount.target);
    for (std::string& mount : mounts) mount = replace_all(mount, resolver.stack().root.string(), "{root}");
    inputs.add_list("mounts", mounts);
    inputs.add_opaque("container options", mask_secrets(join(build.container_options, "\n")));
    return;
  }
  // An activation script may be what brings the Python, so its absence is for the build to find.
  if (const auto python = environment::try_find_host_python(unit.cell().python, unit.cell().arch)) {
    inputs.add("interpreter", python->identity);
  } else if (build.activate.empty() && build.setup.empty()) {
    if (!resolver.offline()) environment::find_host_python(unit.cell().python, unit.cell().arch);  // for its error
    inputs.add_unresolved("interpreter");
  }
  Variables declared;
  for (const std::string& name : unit.settings->pass_env) {
    if (const auto value = get_env(name)) declared[name] = *value;
  }
  for (const auto& [name, value] : build.env) declared[name] = value.partial(values);
  inputs.add("compiler", environment::host_compiler_identity(declared, build.visual_studio));
}

// Each system's usual shell counts as none, so that a pure wheel has one recipe on all of them.
std::string shell_input(const stack::Step& step, const stack::Cell& cell) {
  if (step.shell == Shell::powershell) return "powershell";
  return step.shell == Shell::bash && cell.system == stack::System::windows ? "bash" : "";
}

void add_edit_settings(cache::Inputs& inputs, lock::InputResolver& resolver, const stack::PackageInCell& unit) {
  const stack::Settings& settings = *unit.settings;
  add_known(inputs, "version", lock::version_input(resolver, unit));
  inputs.add("rename", settings.rename);
  inputs.add_list("add-requires", settings.add_requires);
  inputs.add_list("remove-requires", settings.remove_requires);
  inputs.add_list("run-needs", settings.run_needs);
  inputs.add("pin-needs", settings.pin_needs);
  inputs.add_list("provided", settings.provided);
  inputs.add("repair.enabled", settings.repair.enabled ? "" : "false");
  inputs.add("repair.plat", settings.repair.plat);
  inputs.add_list("repair.exclude", settings.repair.exclude);
  inputs.add_list("repair.include", settings.repair.include);
  inputs.add_list("repair.no-mangle", settings.repair.no_mangle);
  inputs.add("repair.strip", settings.repair.strip ? "true" : "");
}

// Where the host has a file that a container sees at `path`; empty if it is the image's own.
fs::path host_path_of(const stack::Build& build, const std::string& path, const fs::path& root) {
  if (build.image.empty() || path.starts_with(root.string() + "/")) return path;
  for (const stack::Mount& mount : build.mounts) {
    const std::string& target = mount.target.empty() ? mount.host : mount.target;
    if (path == target || path.starts_with(target + "/")) return mount.host + path.substr(target.size());
  }
  return {};
}

}  // namespace

std::string need_input(const std::string& package) {
  return "wheel of " + package;
}

cache::Inputs portable_inputs(lock::InputResolver& resolver, const stack::PackageInCell& unit) {
  const stack::Settings& settings = *unit.settings;
  const stack::Build& build = settings.build;
  lock::Sources& sources = resolver.sources();
  cache::Inputs inputs;
  inputs.add("package", settings.name);
  add_known(inputs, "source", sources.content_id(unit));
  if (!settings.is_built()) return inputs;
  inputs.add("stated version", settings.versioning.version);
  inputs.add("subdirectory", settings.source.subdirectory);
  for (const fs::path& patch : settings.source.patches) add_file(inputs, "patch " + patch.filename().string(), patch);

  const stack::Templates templates = stack::build_templates(settings);
  add_placeholders(inputs, resolver, unit, templates);

  stack::Placeholders values = resolver.stack().placeholders(unit.cell(), unit.name());
  add_files_under_root(inputs, templates, values, resolver.stack().root);
  TemplateInputs written(inputs, std::move(values));
  written.add("build.setup", build.setup);
  written.add("activate", build.activate);
  written.add("build.requires", build.requirements);
  written.add("build.before", build.before);
  written.add("build.command", build.command);
  written.add("build.output", build.command.empty() ? stack::Template() : build.output);
  written.add("library-paths", settings.library_paths);
  written.add("stub-paths", settings.stub_paths);
  written.add("generated.command", settings.generated.command);
  written.add("sdk.install", settings.sdk.install);
  written.add_each("variable ", build.env);
  for (const auto& [name, items] : build.config_settings) written.add_all("config setting " + name, items);
  inputs.add_list("generated.files", settings.generated.files);
  inputs.add("sdk", settings.sdk.sha256);
  inputs.add("shell", shell_input(build, unit.cell()));
  inputs.add("visual-studio", build.visual_studio);
  inputs.add("msvc-toolset", build.msvc_toolset);
  inputs.add_list("build needs", unit.resolved->build_closure(unit.name()));
  return inputs;
}

cache::Inputs build_inputs(lock::InputResolver& resolver, const stack::PackageInCell& unit, cache::Inputs portable,
                           const WheelIdentity& identity) {
  const stack::Settings& settings = *unit.settings;
  const stack::Stack& stack = resolver.stack();
  cache::Inputs inputs = std::move(portable);
  inputs.add("target", unit.cell().plain_id);
  if (contains(stack::placeholder_names(stack::build_templates(settings)), "cell")) inputs.add("cell", unit.cell().id);
  add_known(inputs, "version", lock::version_input(resolver, unit));

  stack::Placeholders values = stack.placeholders(unit.cell(), unit.name());
  values["root"] = stack.root.string();
  add_machine(inputs, resolver, unit, values);
  for (const stack::Template& script : settings.build.activate) {
    const fs::path path = host_path_of(settings.build, (stack.root / script.partial(values)).string(), stack.root);
    if (!path.empty()) add_file(inputs, "activation script " + script.written(), path);
  }
  add_passed_variables(inputs, settings);

  if (const auto requirements = resolver.requirements(unit, nullptr)) {
    Strings lines = requirements->pins;
    for (const std::string& line : requirements->lines) add_unique(lines, mask_secrets(line));
    inputs.add_list("build requirements", lines);
    if (takes_version_from_git(requirements->lines)) inputs.add("git tag", resolver.sources().description(unit));
  } else {
    inputs.add_unresolved("build requirements");
  }
  Strings indexes = settings.extra_index_urls;
  if (!settings.index_url.empty()) indexes.insert(indexes.begin(), settings.index_url);
  for (std::string& url : indexes) url = without_credentials(url);
  inputs.add_list("indexes", indexes);

  for (const std::string& name : unit.resolved->build_closure(unit.name())) {
    add_known(inputs, need_input(name), identity(unit.sibling(name)));
  }
  return inputs;
}

cache::Inputs repair_inputs(lock::InputResolver& resolver, const stack::PackageInCell& unit,
                            const std::optional<std::string>& built, const WheelIdentity& identity) {
  const stack::Settings& settings = *unit.settings;
  cache::Inputs inputs;
  add_known(inputs, "built wheel", built);
  inputs.add("wheelyard", program_version());
  add_edit_settings(inputs, resolver, unit);
  if (!settings.versioning.local_version.empty()) {
    inputs.add("metadata by variant", lock::metadata_differs_by_variant(resolver, unit) ? "differs" : "");
  }
  for (const std::string& name : unit.resolved->run_closure(unit.name())) {
    add_known(inputs, need_input(name), identity(unit.sibling(name)));
  }
  return inputs;
}

cache::Inputs test_inputs(lock::InputResolver& resolver, const stack::PackageInCell& unit, const stack::Test& test) {
  const stack::Settings& settings = *unit.settings;
  const stack::Templates templates = stack::test_templates(test);
  cache::Inputs inputs;
  add_placeholders(inputs, resolver, unit, templates);
  add_passed_variables(inputs, settings);
  TemplateInputs written(inputs, resolver.stack().placeholders(unit.cell(), unit.name()));
  written.add("templates", templates);
  written.add("command", test.command);
  written.add("sdk.install", settings.sdk.install);
  written.add_each("variable ", test.env);
  inputs.add("sdk", settings.sdk.sha256);
  inputs.add("shell", shell_input(test, unit.cell()));
  inputs.add_list("imports", test.imports);
  inputs.add_list("extras", test.extras);
  inputs.add("timeout", std::to_string(test.timeout));
  inputs.add("machine", test.image.empty()
                            ? environment::find_host_python(unit.cell().python, unit.cell().arch).identity
                            : resolver.image_identity(test, unit.cell()).value());
  return inputs;
}

std::string recipe_digest(lock::InputResolver& resolver, const stack::PackageInCell& unit) {
  cache::Inputs inputs = portable_inputs(resolver, unit);
  if (unit.settings->is_built()) {
    add_edit_settings(inputs, resolver, unit);
    inputs.add("image", unit.settings->build.image);
  }
  return inputs.unresolved().empty() ? inputs.key() : "";
}

bool is_in_build_tree(const report::BundledLibrary& library) {
  return library.source.find("/.wheelyard/work/") != std::string::npos;
}

Strings changed_libraries(const stack::PackageInCell& unit, const std::vector<report::BundledLibrary>& bundled,
                          const fs::path& root) {
  Strings changes;
  for (const report::BundledLibrary& library : bundled) {
    // What a build made in its own folders is covered by the build's key.
    if (is_in_build_tree(library)) continue;
    const fs::path path = host_path_of(unit.settings->build, library.source, root);
    std::error_code error;
    if (!path.empty() && (!fs::is_regular_file(path, error) || file_sha256_hex(path) != library.sha256)) {
      changes.push_back(fmt::format("bundled library {} changed", library.source));
    }
  }
  return changes;
}

}  // namespace wheelyard::plan
