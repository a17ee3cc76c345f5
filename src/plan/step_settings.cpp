#include "plan/step_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "plan/named_files.hpp"
#include "plan/step_inputs.hpp"
#include "stack/targets.hpp"

namespace wheelyard::plan {
namespace {

class SettingsWriter {
 public:
  SettingsWriter(const stack::Stack& stack, const stack::PackageInCell& package)
      : root_(stack.root), values_(stack.placeholders(package.cell(), package.name())) {}

  StepSettings done() && { return std::move(settings_); }

  // An empty setting adds nothing, so one that is introduced later leaves existing handovers valid.
  void add(const std::string& name, Strings values) {
    std::erase(values, "");
    std::string text;
    for (const std::string& value : values) {
      const std::string portable = without_credentials(replace_all(value, root_.string(), "{root}"));
      text += fmt::format("{}:{}", portable.size(), portable);
    }
    if (!text.empty()) settings_.written[name] = sha256_hex(text);
  }

  void add_templates(const std::string& name, const stack::Templates& templates) {
    add(name, mapped(templates, [&](const stack::Template& text) { return text.partial(values_); }));
  }

  // A folder outside the checkout has another path on each machine.
  void add_places(const std::string& name, const Strings& places) {
    add(name, mapped(places, [](const std::string& place) {
          const fs::path path = local_path_of(place);
          return path.empty() ? place : (path / "").parent_path().filename().string();
        }));
  }

  void add_file(const std::string& name, const std::string& digests) {
    if (!digests.empty()) settings_.files[name] = digests;
  }

  // What a build and a test both have, and the build's recipe lacks.
  void add_surroundings(const std::string& key, const stack::Step& step, const stack::Settings& package,
                        const stack::Templates& templates) {
    add("pass-env", package.pass_env);
    add(key + ".container-options", step.container_options);
    add(key + ".devices", step.devices);
    add_places(key + ".mounts", mapped(step.mounts, &stack::Mount::target));
    add_templates(key + ".requirements-files", step.requirements_files);
    Strings indexes = package.extra_index_urls;
    indexes.push_back(package.index_url);
    add_places("the indexes", indexes);
    if (step.recipe) {
      add("the image's args", mapped(step.recipe->args, [](const auto& arg) { return arg.first + "=" + arg.second; }));
      add_file("the Dockerfile", digest_of_text(step.recipe->dockerfile));
    }
    add_files_under_root(step, templates);
  }

 private:
  void add_files_under_root(const stack::Step& step, const stack::Templates& templates) {
    std::vector<fs::path> paths;
    const auto path_of = [&](const std::string& word) { return root_ / replace_all(word, "{root}/", ""); };
    for (const stack::Template& text : templates) {
      // Those of `setup` and `env-from` run in the root, and any other may change into it.
      const std::string script = text.partial(values_);
      const Strings words = path_words(script);
      const bool is_in_root =
          contains(step.setup, text) || contains(std::views::values(step.env_from), text) || contains(words, "{root}");
      for (const std::string& word : words) {
        if (is_in_root || word.starts_with("{root}/")) paths.push_back(path_of(word));
      }
    }
    for (const auto* list : {&step.activate, &step.requirements_files}) {
      for (const stack::Template& text : *list) {
        const fs::path path = path_of(text.partial(values_)).lexically_normal();
        const std::string name = path.lexically_relative(root_).generic_string();
        if (!name.empty() && !name.starts_with("..")) add_file("the file " + name, digest_of_text(path));
        paths.push_back(path);
      }
    }
    for (const auto& [name, digest] : digests_of_scripts(root_, paths)) add_file("the file " + name, digest);
  }

  fs::path root_;
  stack::Placeholders values_;
  StepSettings settings_;
};

// Empty if it takes a look-up to tell, or if this machine does not have the source.
std::string digests_of_source(lock::Sources& sources, const stack::PackageInCell& package) try {
  const stack::Source& source = package.settings->source;
  if (source.kind == stack::Source::Kind::path) {
    if (!fs::is_directory(source.location) || fs::is_empty(source.location)) return {};
    // The digest of the whole would look up the sources that are placed in it.
    const bool is_alone = package.resolved->placed_in(package.name()).empty();
    return std::string(
        trim(digest_of_checkout(source.location) + " " + (is_alone ? sources.content_id(package).value_or("") : "")));
  }
  const stack::LockedSource locked = value_or(sources.entries(), stack::source_key(*package.settings, package.cell()));
  return source.kind == stack::Source::Kind::git ? locked.commit : locked.sha256;
} catch (const std::runtime_error&) {
  return {};
}

void add_source_settings(SettingsWriter& writer, const stack::Settings& package) {
  writer.add("the source of " + package.name, {package.source.request, package.source.submodules ? "submodules" : ""});
  Strings names;
  for (const fs::path& patch : package.source.patches) {
    names.push_back(patch.filename().string());
    writer.add_file(fmt::format("the patch {} of {}", names.back(), package.name), digest_of_text(patch));
  }
  writer.add("the patches of " + package.name, names);
}

// What each {version:NAME} is made from.
void add_versions_named_by(SettingsWriter& writer, const stack::PackageInCell& package,
                           const stack::Templates& templates) {
  for (const std::string& placeholder : stack::placeholder_names(templates)) {
    if (!placeholder.starts_with("version:")) continue;
    const stack::Settings& other = package.resolved->at(placeholder.substr(placeholder.find(':') + 1));
    const stack::Versioning& rules = other.versioning;
    add_source_settings(writer, other);
    writer.add("the version of " + other.name,
               {rules.version, rules.version_file.package, rules.version_file.path, rules.local_version,
                std::to_string(rules.commit_label), rules.dated ? "dated" : ""});
  }
}

void add_sources_named_by(SettingsWriter& writer, lock::Sources& sources, const stack::PackageInCell& package,
                          const stack::Templates& templates) {
  for (const std::string& name : stack::placeholder_names(templates)) {
    if (name != "source" && !name.starts_with("source:")) continue;
    const stack::PackageInCell holder = name == "source" ? package : package.sibling(name.substr(name.find(':') + 1));
    add_source_settings(writer, *holder.settings);
    writer.add_file("a file in the source of " + holder.name(), digests_of_source(sources, holder));
  }
}

}  // namespace

Strings StepSettings::changes_since(const StepSettings& earlier) const {
  Strings changes;
  for (const auto& [name, digest] : written) {
    if (!earlier.written.contains(name)) {
      changes.push_back(name + " was added");
    } else if (earlier.written.at(name) != digest) {
      changes.push_back(name + " changed");
    }
  }
  for (const auto& [name, digest] : earlier.written) {
    if (!written.contains(name)) changes.push_back(name + " was removed");
  }
  for (const auto& [name, digests] : files) {
    const Strings before = split(value_or(earlier.files, name), ' ');
    const auto agrees = [&](const std::string& digest) { return contains(before, digest); };
    if (!before.empty() && std::ranges::none_of(split(digests, ' '), agrees)) changes.push_back(name + " changed");
  }
  return changes;
}

StepSettings settings_of_build(const stack::Stack& stack, const stack::PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  SettingsWriter writer(stack, package);
  add_source_settings(writer, settings);
  if (!settings.is_built()) return std::move(writer).done();
  for (const std::string& name : package.resolved->source_needs(package.name())) {
    // Those that only the tests read are no part of the wheel.
    const bool is_read = contains(package.resolved->placed_in(package.name()), name) ||
                         contains(stack::placeholder_names(build_templates(settings)), "source:" + name);
    if (is_read) add_source_settings(writer, package.resolved->at(name));
  }
  // The parts without a text are digests of files, which the writer takes in its own way.
  const cache::Inputs recipe = describe_written_inputs(stack, package).select(Use::recipe);
  for (const cache::Inputs::Part& part : recipe.parts()) {
    if (part.name == "indexes" || part.shown.empty()) continue;
    writer.add(part.name, mapped(part.shown, [](const std::string& value) { return "=" + value; }));
  }
  add_versions_named_by(writer, package, build_templates(settings));
  writer.add_templates("build.inputs", settings.build.inputs);
  const stack::Versioning& rules = settings.versioning;
  writer.add("version-file", {rules.version_file.package, rules.version_file.path});
  writer.add("local-version", {rules.local_version});
  writer.add("commit-label", {std::to_string(rules.commit_label)});
  writer.add("dated", {rules.dated ? "true" : "false"});
  writer.add_surroundings("build", settings.build, settings, build_templates(settings));
  return std::move(writer).done();
}

StepSettings settings_of_check(lock::InputResolver& resolver, const stack::PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  SettingsWriter writer(resolver.stack(), package);
  writer.add_templates("check.against", settings.check.against);
  if (const stack::Templates scripts = settings.check.scripts(); !scripts.empty()) {
    writer.add_templates("check.command", {settings.check.command});
    writer.add_templates("check.abi3-command", {settings.check.abi3_command});
    writer.add("check.requires", settings.check.requirements);
    writer.add_surroundings("build", settings.build, settings, scripts);
    add_versions_named_by(writer, package, scripts);
    add_sources_named_by(writer, resolver.sources(), package, scripts);
    // They run in the source.
    add_sources_named_by(writer, resolver.sources(), package, {stack::Template("{source}")});
  }
  writer.add("check.allow", settings.check.allow);
  writer.add("check.strict", {settings.check.strict ? "true" : ""});
  writer.add("check.max-size", {settings.check.max_size == 0 ? "" : std::to_string(settings.check.max_size)});
  writer.add("targets", stack::targets_to_check(settings));
  writer.add("provided", settings.provided);
  writer.add("repair.exclude", settings.repair.exclude);
  for (const std::string& name : package.resolved->run_closure(package.name())) {
    const fs::path& probe = package.resolved->at(name).layout_probe;
    if (!probe.empty()) writer.add("the layout-probe of " + name, {sha256_hex(try_read_file(probe).value_or(""))});
  }
  return std::move(writer).done();
}

StepSettings settings_of_conda(const stack::Stack& stack, const stack::PackageInCell& package) {
  const stack::Conda& conda = package.settings->conda;
  SettingsWriter writer(stack, package);
  writer.add("conda.formats", conda.formats);
  writer.add("conda.name", {conda.name});
  writer.add("conda.build-number", {std::to_string(conda.build_number)});
  writer.add("conda.dependencies",
             mapped(conda.dependencies, [](const auto& named) { return named.first + "=" + named.second; }));
  writer.add_templates("conda.command", {conda.command});
  writer.add_templates("conda.output", {conda.output});
  for (const std::string& name : package.resolved->run_closure(package.name())) {
    const stack::Conda& theirs = package.resolved->at(name).conda;
    writer.add("the conda package of " + name, {theirs.enabled ? "true" : "", theirs.name});
  }
  return std::move(writer).done();
}

StepSettings settings_of_test(lock::InputResolver& resolver, const stack::PackageInCell& package,
                              const stack::Test& test) {
  const stack::Settings& settings = *package.settings;
  const std::string key = test.name.empty() ? "test" : "tests." + test.name;
  const stack::Templates templates = test_templates(test);
  SettingsWriter writer(resolver.stack(), package);
  writer.add_templates(key + ".command", {test.command});
  writer.add_templates(key + ".probe", {test.probe});
  writer.add_templates(key + ".setup", test.setup);
  writer.add_templates(key + ".activate", test.activate);
  writer.add_templates(key + ".requires", test.requirements);
  writer.add_templates(key + ".requires-after", test.requires_after);
  writer.add(key + ".imports", test.imports);
  writer.add(key + ".extras", test.extras);
  writer.add(key + ".groups", test.groups);
  if (!test.groups.empty())
    writer.add_file("a file in the source of " + package.name(), digests_of_source(resolver.sources(), package));
  for (const auto& [name, script] : test.env_from)
    writer.add_templates(fmt::format("{}.env-from.{}", key, name), {script});
  for (const auto& [name, line] : test.replace_needs) writer.add(key + ".replace-needs." + name, {line});
  writer.add(key + ".image", {test.image});
  if (test.image.empty()) {
    writer.add("build.toolchain", {settings.build.toolchain});
    writer.add("build.python-from", {settings.build.python_from == "host" ? "" : settings.build.python_from});
  }
  writer.add(key + ".shell", {std::to_string(static_cast<int>(test.shell))});
  writer.add(key + ".needs-hardware", {test.needs_hardware ? "true" : ""});
  for (const auto& [name, value] : test.env) {
    writer.add_templates(fmt::format("{}.env.{}", key, name), {stack::Template("=" + value.written())});
  }
  writer.add("sdk", {settings.sdk.sha256, settings.sdk.install.written()});
  add_versions_named_by(writer, package, templates);
  writer.add_surroundings(key, test, settings, templates);
  add_sources_named_by(writer, resolver.sources(), package, templates);
  return std::move(writer).done();
}

}  // namespace wheelyard::plan
