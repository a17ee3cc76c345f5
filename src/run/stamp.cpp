#include "run/stamp.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lock/versions.hpp"
#include "stack/version.hpp"

namespace wheelyard::run {
namespace {

// The literal in a line such as `__version__: str = version = "1.0"`.
std::optional<std::string> version_literal(std::string_view text) {
  for (const std::string& line : split_lines(text)) {
    const size_t open = line.find_first_of("'\"");
    if (!line.starts_with("__version__") || open == std::string::npos) continue;
    const size_t close = line.find(line[open], open + 1);
    if (close != std::string::npos && trim(std::string_view(line).substr(0, open)).ends_with('=')) {
      return line.substr(open + 1, close - open - 1);
    }
  }
  return std::nullopt;
}

void warn_of_stale_version(StepContext& step, const wheel::Wheel& built, const packaging::Version& stamped) {
  for (const std::string& member : built.files()) {
    const bool is_near_the_top = std::ranges::count(member, '/') <= 1 && member.ends_with(".py");
    const bool holds_version = is_near_the_top && (member.find('/') == std::string::npos ||
                                                   member.ends_with("/__init__.py") || member.ends_with("version.py"));
    const auto literal = holds_version ? version_literal(built.read(member).value_or("")) : std::nullopt;
    const auto version = literal ? packaging::Version::try_parse(*literal) : std::nullopt;
    if (!version || *version == stamped) continue;
    return step.warn(
        fmt::format("the wheel is stamped {}, but {} says __version__ = \"{}\"; a build can take its "
                    "version from BUILD_VERSION",
                    stamped.to_string(), member, *literal));
  }
}

}  // namespace

wheel::MetadataEdit stack_edit(StepContext& step, const wheel::Wheel& built) {
  const stack::PackageInCell& unit = step.unit;
  const stack::Settings& settings = *unit.settings;
  lock::InputResolver& resolver = step.run.resolver;
  wheel::MetadataEdit edit{.remove_requires = settings.remove_requires, .add_requires = settings.add_requires};
  if (!settings.rename.empty()) edit.name = settings.rename;

  bool pins_a_label = false;
  for (const std::string& name : settings.run_needs) {
    const stack::Settings* needed = unit.resolved->find(name);
    const auto product = needed ? step.run.products.find(unit.sibling(name).id()) : std::nullopt;
    if (!product) continue;
    // The requirement that the source states is on the name that the need had before it was renamed.
    const auto before = needed->rename.empty() ? Strings{} : resolver.project_names(unit.sibling(name));
    for (const std::string& project : before) {
      if (project != packaging::WheelName::parse(product->record.file).project())
        edit.remove_requires.push_back(project);
    }
    const std::string pinned = stack::pinned_version(settings, *needed, product->record.version);
    if (pinned.empty()) continue;
    edit.pins.emplace_back(product->record.distribution, packaging::Version::parse(pinned));
    const std::string& label = needed->versioning.local_version;
    pins_a_label = pins_a_label || (!label.empty() && !edit.pins.back().second.local.empty());
  }

  const bool labelled =
      !plan::is_pure_wheel(built.file_name()) || pins_a_label || lock::metadata_differs_by_variant(resolver, unit);
  packaging::Version made = built.name().version;
  // A wheel that another cell built may have taken the label that was offered there.
  const auto builder = step.run.built.find(unit.id()).value().shared_from;
  if (builder && !builder->settings->versioning.local_version.empty()) made = made.without_local();
  const std::string source_version =
      settings.versioning.version_file.empty() ? made.to_string() : lock::stated_version(resolver, unit).value();
  const auto version = packaging::Version::parse(lock::ruled_version(resolver, unit, source_version, labelled));
  if (version.to_string() != built.name().version.to_string()) {
    edit.version = version.to_string();
    warn_of_stale_version(step, built, version);
  }
  return edit;
}

void require_one_version(StepContext& step, const std::string& version) {
  const stack::PackageInCell& unit = step.unit;
  const stack::Versioning& rules = unit.settings->versioning;
  const std::string source =
      fmt::format("{} {} {} {} {}", unit.name(), step.run.resolver.sources().content_id(unit).value(), rules.version,
                  rules.version_file.path, rules.dated);
  const packaging::Version mine = packaging::Version::parse(version).without_local();
  const auto [theirs, cell] = step.run.versions.first(source, {mine.to_string(), unit.cell().id});
  if (packaging::Version::parse(theirs) == mine) return;
  throw Error(
      fmt::format("the wheel has version {}, but the same source gave {} in {}", mine.to_string(), theirs, cell),
      "a run makes one version of a package: give every cell the same variables, or set 'version'");
}

}  // namespace wheelyard::run
