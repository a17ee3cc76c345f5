#include "plan/step_spec.hpp"

#include <chrono>

#include "plan/placeholders.hpp"
#include "script/variables.hpp"
#include "stack/version.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::plan {

OfferedVersion offered_version(lock::InputResolver& resolver, const stack::PackageInCell& package) {
  OfferedVersion offered{version_placeholders(resolver, package, build_templates(*package.settings))};
  const std::string stated = resolver.stated_version(package).value_or("");
  if (stated.empty()) return offered;
  const std::string version = resolver.version_after_rules(package, stated, true);
  offered.values["version"] = version;
  if (stack::changes_version(package.settings->versioning, resolver.stack().choices.channel)) {
    for (const auto& [name, value] : stack::version_variables(version)) offered.variables[name] = value;
  }
  return offered;
}

environment::Spec step_spec(lock::InputResolver& resolver, const stack::PackageInCell& package, const stack::Step& step,
                            const fs::path& folder, stack::Placeholders& values) {
  const stack::Settings& settings = *package.settings;
  environment::Spec spec{.root = values.at("root"),
                         .work = stack::Workspace(resolver.stack()).folder(),
                         .scratch = folder / "environment",
                         .fetch = resolver.sources().fetch_options(),
                         .python = package.cell().python,
                         .platform = package.cell().platform,
                         .pass_env = settings.pass_env,
                         .secrets = settings.secrets,
                         .indexes = resolver.sources().indexes(settings),
                         .time_limit = std::chrono::seconds(step.timeout)};
  if (!step.image.empty()) {
    const std::string image = resolver.image(step, package.cell()).value();
    spec.container = {resolver.engine(), image, package.cell().arch, step.mounts, step.devices, step.container_options};
  }
  const auto is_this_step = [&](const stack::Test& test) { return &test == &step; };
  const auto tools = resolver.tools(package, find_first(settings.tests, is_this_step));
  if (!tools) throw Error("the Python or the toolchain of " + package.id() + " has not been looked up");
  spec.tools = *tools;
  if (const stack::Sdk& sdk = settings.sdk; !sdk.url.empty()) {
    const fs::path place = sdk_folder_of(resolver, package, step);
    const fs::path installer = environment::sdk_installer(place, sdk.url);
    values["sdk"] = place.string();
    values["installer"] = installer.string();
    spec.sdk = {sdk.url, sdk.sha256, place, installer, sdk.install.script(settings.build.shell, values)};
  }
  stack::Placeholders literal = values;
  for (auto& [name, value] : literal) value = script::escape_dollars(value);
  for (const auto& [name, value] : step.env) spec.declared[name] = value.text(literal);
  for (const auto& [name, script] : step.env_from) spec.computed[name] = script.script(step.shell, values);
  for (const stack::Template& script : step.setup) spec.setup.push_back(script.script(step.shell, values));
  spec.activate = stack::paths(step.activate, values);
  if (&step == &settings.build) {
    spec.library_paths = stack::paths(settings.library_paths, values);
    spec.stub_paths = stack::paths(settings.stub_paths, values);
    spec.visual_studio = settings.build.visual_studio;
    spec.msvc_toolset = settings.build.msvc_toolset;
    spec.compiler_cache = settings.build.compiler_cache;
  }
  return spec;
}

fs::path sdk_folder_of(lock::InputResolver& resolver, const stack::PackageInCell& package, const stack::Step& step) {
  const stack::Sdk& sdk = package.settings->sdk;
  std::string recipe = sdk.install.partial(resolver.stack().placeholders(package.cell(), package.name()));
  if (!recipe.empty() && !step.image.empty()) recipe += "\n" + resolver.image(step, package.cell()).value();
  return environment::sdk_folder(resolver.sources().fetch_options().cache, sdk.sha256, recipe);
}

}  // namespace wheelyard::plan
