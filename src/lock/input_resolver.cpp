#include "lock/input_resolver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/console.hpp"
#include "base/net/url.hpp"
#include "base/os/system.hpp"
#include "base/text/time.hpp"
#include "environment/install/constraints.hpp"
#include "environment/install/resolver.hpp"
#include "packaging/name.hpp"
#include "packaging/pyproject.hpp"
#include "packaging/requirement.hpp"
#include "packaging/tag.hpp"
#include "script/variables.hpp"
#include "script/words.hpp"

namespace wheelyard::lock {
namespace {

// Requirement files are read before any source is written out, so {source} is given this imaginary folder.
constexpr std::string_view virtual_sources = "/{sources}/";

bool has_digest(const std::string& image) {
  return image.find("@sha256:") != std::string::npos;
}

// The wheel will not have such a pin, so it must not keep a test from another torch.
bool is_replaced_by_floor(const stack::Settings& settings, const std::string& line) {
  return settings.pin_needs == "stable" && packaging::project_required_by(line) == "torch" &&
         mentions_any(packaging::Requirement::parse(line).specifiers.to_string(), {"==", "~="});
}

}  // namespace

InputResolver::InputResolver(const stack::Request& request, LookUpOptions options)
    : stack_(request.stack),
      lock_(request.lock.value_or(stack::Lock{.date = format_utc(unix_now(), "%Y%m%d")})),
      lock_is_complete_(!request.lock_file.empty() && request.choice_flags.empty()),
      is_fresh_run_(request.fresh),
      builds_(request.stages.build),
      sources_(stack_, lock_.sources, std::move(options)) {
  sources_.histories().start_from(lock_, lock_is_complete_);
}

stack::Lock InputResolver::lock() const {
  const std::scoped_lock lock(mutex_);
  return {stack_.choices,     lock_.date,   sources_.entries(),
          lock_.requirements, lock_.images, sources_.histories().entries(),
          lock_.tools};
}

Strings InputResolver::project_names(const stack::PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  Strings spellings{settings.name, settings.rename};
  if (settings.is_built()) {
    spellings.push_back(sources_.project(package).value_or(packaging::PyProject{}).name);
  } else if (const auto file = sources_.locked(package)) {
    if (const auto name = packaging::WheelName::try_parse(file->filename)) spellings.push_back(name->name);
  }
  Strings names;
  for (const std::string& name : spellings) {
    if (!name.empty()) add_unique(names, packaging::normalize_name(name));
  }
  return names;
}

std::optional<Strings> InputResolver::listed_requirements(const stack::PackageInCell& package,
                                                          const stack::Test* test) {
  const stack::Settings& settings = *package.settings;
  const stack::Step& step = test ? static_cast<const stack::Step&>(*test) : settings.build;
  Strings lines;
  if (!test && settings.build.command.empty()) {
    const auto project = sources_.project(package);
    if (!project) return std::nullopt;
    lines = project->build_requirements;
  }
  if (test) append(lines, mapped(test->replace_needs, [](const auto& replaced) { return replaced.second; }));
  if (test && !test->groups.empty()) {
    const auto grouped = read_groups(package, test->groups);
    if (!grouped) return std::nullopt;
    append(lines, *grouped);
  }
  if (step.requirements_files.empty()) return lines;

  const auto listed =
      read_requirement_files(package, stack::paths(step.requirements_files, values_for_reading(package)));
  if (!listed) return std::nullopt;
  append(lines, *listed);
  return lines;
}

std::optional<Strings> InputResolver::read_groups(const stack::PackageInCell& package, const Strings& groups) {
  const stack::Source& source = package.settings->source;
  if (source.kind == stack::Source::Kind::wheel && source.repository.empty()) {
    throw UsageError(fmt::format("{} is taken as a wheel, which has no dependency groups", package.name()),
                     "list the requirements in 'test.requires' instead of 'test.groups'");
  }
  const auto text = sources_.read(package, (fs::path(source.subdirectory) / "pyproject.toml").generic_string());
  if (!text) return std::nullopt;
  return with_context(
      "the source of " + package.name(), [&] { return packaging::requirements_of_groups(text->value_or(""), groups); },
      "correct 'test.groups', or the table [dependency-groups]");
}

std::optional<Strings> InputResolver::constraints(const stack::PackageInCell& package, const stack::Test* test) {
  const stack::Step& step = test ? static_cast<const stack::Step&>(*test) : package.settings->build;
  Strings paths;
  for (const std::string& name : environment::constraint_variables(test == nullptr)) {
    if (!step.env.contains(name) && !contains(package.settings->pass_env, name)) continue;
    const stack::Placeholders values = values_for_reading(package);
    const std::string value = step.env.contains(name) ? step.env.at(name).written() : "$" + name;
    for (const std::string& word : script::split_words(value)) {
      const std::string filled = stack::Template(script::expand_variables(word, current_variables())).partial(values);
      const fs::path path = local_path_of(filled);
      if (path.empty() || filled.starts_with('{')) continue;  // only the step can read it
      // A relative path is taken from the project's folder, as pip would in a build, or else from the stack's.
      const fs::path in_project = fs::path(values.at("source")) / package.settings->source.subdirectory / path;
      const bool is_in_project = path.is_relative() && package.settings->is_built() &&
                                 read_file_at(package, in_project.generic_string()).value_or("");
      const std::string file = (is_in_project ? in_project : stack_.root / path).generic_string();
      // A set-up script may write it, and the step reports one that is still missing then.
      if (read_file_at(package, file).value_or("")) paths.push_back(file);
    }
  }
  const auto lines = read_requirement_files(package, paths);
  return lines ? std::optional(environment::as_constraints(*lines)) : std::nullopt;
}

stack::Placeholders InputResolver::values_for_reading(const stack::PackageInCell& package) const {
  stack::Placeholders values = stack_.placeholders(package.cell(), package.name());
  values["root"] = stack_.root.string();
  values["source"] = std::string(virtual_sources) + package.name();
  for (const stack::Settings& other : package.resolved->packages) {
    values["source:" + other.name] = std::string(virtual_sources) + other.name;
  }
  return values;
}

Sources::FileText InputResolver::read_file_at(const stack::PackageInCell& package, const std::string& path) {
  const size_t start = path.find(virtual_sources);
  if (start == std::string::npos) return Sources::FileText(std::in_place, sources_.local_file(path));
  const std::string rest = path.substr(start + virtual_sources.size());
  const size_t slash = rest.find('/');
  return sources_.read(package.sibling(rest.substr(0, slash)), rest.substr(slash + 1));
}

std::optional<Strings> InputResolver::read_requirement_files(const stack::PackageInCell& package,
                                                             const Strings& paths) {
  bool known = true;
  const auto read = [&](const std::string& path) {
    const auto text = read_file_at(package, path);
    known = known && text;
    return text.value_or("");
  };
  Strings lines;
  for (const std::string& path : paths) append(lines, environment::read_requirements_file(path, read));
  return known ? std::optional(lines) : std::nullopt;
}

std::optional<Strings> InputResolver::resolve_lines(const stack::PackageInCell& package, const Strings& lines,
                                                    const Strings& provided, bool has_large_wheels) {
  environment::ResolveRequest request{environment::without_projects(lines, provided), provided, interpreter_of(package),
                                      sources_.indexes(*package.settings)};
  if (request.requirements.empty()) return Strings{};
  if (offline()) return environment::remembered_resolution(request, sources_.fetch_options().cache);
  request.obtain_python = python_for_resolving(package);
  if (sources_.options().fresh() || is_fresh_run_) request.max_age = {};
  if (has_large_wheels) request.shortcut = [&] { return installed_sets_.plain_pins(request); };
  return with_context("the requirements of " + package.name() + " for " + package.cell().plain_id,
                      [&] { return environment::resolve_requirements(request, sources_.fetch_options()); });
}

// The stack provides `packages`. What their wheels will require is resolved too, as far as it is known before a build.
std::optional<Strings> InputResolver::resolve(const stack::PackageInCell& package, Strings lines,
                                              const Strings& packages, bool is_for_step) {
  Strings provided = is_for_step ? Strings() : project_names(package);
  Strings of_wheels;
  for (const std::string& name : packages) {
    const stack::PackageInCell other = package.sibling(name);
    append(provided, project_names(other));
    if (!other.settings->is_built()) {
      const auto required = installed_sets_.requirements_of_source(sources_, other);
      if (!required) return std::nullopt;
      append(of_wheels, *required);
      continue;
    }
    for (const std::string& line : sources_.project(other).value_or(packaging::PyProject{}).dependencies) {
      const std::string project = packaging::Requirement::parse(line).project();
      if (is_replaced_by_floor(*other.settings, line)) continue;
      const auto removes = [&](const std::string& glob) {
        return glob_match(replace_all(to_lower(glob), "_", "-"), project);
      };
      if (std::ranges::none_of(other.settings->remove_requires, removes)) lines.push_back(line);
    }
  }
  if (of_wheels.empty() && is_for_step) return resolve_lines(package, lines, provided, false);
  append(of_wheels, lines);
  try {
    return resolve_lines(package, of_wheels, provided, true);
  } catch (const Error& error) {
    // A step may have other ways to install them, such as an index that only its image knows.
    auto rest = is_for_step ? resolve_lines(package, lines, provided, false) : Strings();
    warned_.get(package.name(), [&] {
      console::warning(mask_secrets(
          fmt::format("the lock does not hold all that is installed with {}: {}", package.name(), error.what())));
      return true;
    });
    return rest;
  }
}

// The lock's key is made without reading a source, so a machine that only tests need not fetch any.
std::optional<Strings> InputResolver::pins(const stack::PackageInCell& package, Strings lines, const Strings& packages,
                                           bool is_for_step) {
  if (lines.empty() && packages.empty()) return Strings{};
  for (const std::string& name : packages) append(lines, package.resolved->at(name).add_requires);
  const stack::Settings& settings = *package.settings;
  Strings words{package.cell().plain_id + ":"};
  if (!lines.empty()) words.push_back(join(lines, ", "));
  if (!packages.empty()) words.push_back("with " + join(packages, ", "));
  if (!is_for_step) words.emplace_back("to link to");
  if (!settings.index_url.empty()) words.push_back("from " + without_credentials(settings.index_url));
  for (const std::string& url : settings.extra_index_urls) words.push_back("or " + without_credentials(url));
  const std::string key = mask_secrets(replace_all(join(words, " "), stack_.root.string(), "{root}"));

  return pins_.get(key, [&]() -> std::optional<Strings> {
    if (const std::scoped_lock lock(mutex_); lock_.requirements.contains(key)) return lock_.requirements.at(key);
    // The lock has no entry for a set that is empty, and a machine that only checks need not find that out again.
    if (!is_for_step && !builds_) return Strings();
    auto found = resolve(package, lines, packages, is_for_step);
    if (!is_for_step && lines.empty() && found == Strings()) return found;
    if (!found) return find_entry(sources_.options().last_run.requirements, key);
    if (lock_is_complete_ && !found->empty()) console::warning("the lock does not freeze the requirements for " + key);
    const std::scoped_lock lock(mutex_);
    return lock_.requirements[key] = std::move(*found);
  });
}

std::optional<Requirements> InputResolver::requirements(const stack::PackageInCell& package, const stack::Test* test) {
  auto lines = listed_requirements(package, test);
  const auto limits = constraints(package, test);
  if (!lines || !limits) return std::nullopt;
  append(*lines, *limits);
  const stack::Placeholders values = stack_.placeholders(package.cell(), package.name());
  for (const stack::Template& line : test ? test->requirements : package.settings->build.requirements) {
    const auto is_known = [&](const std::string& name) { return name != "root" && values.contains(name); };
    if (std::ranges::all_of(line.names(), is_known)) lines->push_back(line.text(values));
  }
  const Strings packages = test ? package.installed_for(*test) : package.resolved->build_closure(package.name());
  auto found = pins(package, *lines, packages, true);
  if (!found) return std::nullopt;
  return Requirements{std::move(*lines), std::move(*found)};
}

std::optional<Strings> InputResolver::pins_of_installed_set(const stack::PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  if (!settings.is_built()) return Strings();
  return pins(package, settings.add_requires, package.resolved->run_closure(package.name()), false);
}

std::optional<Strings> InputResolver::pins_of_check(const stack::PackageInCell& package) {
  return pins(package, package.settings->check.requirements, {}, true);
}

environment::ImageRecipe InputResolver::recipe(const stack::Image& image, const stack::Cell& cell) const {
  return {image.dockerfile, image.context, image.args, image.repository, cell.arch, sources_.options().own_files};
}

std::string InputResolver::pin_image(const std::string& name, const std::string& arch) const {
  // `lock` may run without an engine, so it asks the registry. A run needs the image anyway, and pulls it.
  if (sources_.options().fresh()) {
    std::optional<environment::Image> local;
    try {
      local = environment::find_image(engine(), name, arch);
    } catch (const Error& error) {
      console::detail(error.what());
    }
    if (local && !has_digest(local->pinned)) return local->pinned;
    if (const auto pinned = environment::pin_from_registry(name)) return *pinned;
  }
  return environment::pull_image(engine(), name, arch, nullptr, static_cast<unsigned>(stack_.fetch.retries)).pinned;
}

std::optional<std::string> InputResolver::image(const stack::Step& step, const stack::Cell& cell) {
  if (const auto& image = step.recipe) {
    Strings key{image->repository, image->dockerfile.string(), image->context.string(), cell.arch};
    for (const auto& [name, value] : image->args) key.push_back(name + "=" + value);
    return images_.get(join(key, "\n"), [&] {
      return with_context("the image " + image->name, [&] { return environment::image_name(recipe(*image, cell)); });
    });
  }
  const std::string key = step.image + " " + cell.arch;
  return images_.get(key, [&]() -> std::optional<std::string> {
    if (const std::scoped_lock lock(mutex_); lock_.images.contains(key)) return lock_.images.at(key);
    if (has_digest(step.image)) return step.image;
    if (offline()) return find_entry(sources_.options().last_run.images, key);
    std::string pinned = pin_image(step.image, cell.arch);
    const std::scoped_lock lock(mutex_);
    return lock_.images[key] = std::move(pinned);
  });
}

std::optional<std::string> InputResolver::image_identity(const stack::Step& step, const stack::Cell& cell) {
  auto name = image(step, cell);
  if (!name || step.recipe || has_digest(*name)) return name;
  return images_.get("id " + *name + " " + cell.arch, [&]() -> std::optional<std::string> {
    if (!offline()) return environment::pull_image(engine(), *name, cell.arch, nullptr).id;
    const auto found = environment::find_image(engine(), *name, cell.arch);
    return found ? std::optional(found->id) : std::nullopt;
  });
}

}  // namespace wheelyard::lock
