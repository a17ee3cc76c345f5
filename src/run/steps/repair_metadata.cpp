#include "run/steps/repair_metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "lock/versions.hpp"
#include "plan/peers.hpp"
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

void warn_of_stale_version(const StepArgs& step, const wheel::Wheel& built, const packaging::Version& stamped) {
  for (const std::string& member : built.files()) {
    const bool is_near_the_top = std::ranges::count(member, '/') <= 1 && member.ends_with(".py");
    const bool holds_version = is_near_the_top && (member.find('/') == std::string::npos ||
                                                   member.ends_with("/__init__.py") || member.ends_with("version.py"));
    const auto literal = holds_version ? version_literal(built.read(member).value_or("")) : std::nullopt;
    const auto version = literal ? packaging::Version::try_parse(*literal) : std::nullopt;
    if (!version || *version == stamped) continue;
    return step.log.warn(
        fmt::format("the wheel is stamped {}, but {} says __version__ = \"{}\"; a build can take its "
                    "version from BUILD_VERSION",
                    stamped.to_string(), member, *literal));
  }
}

}  // namespace

wheel::MetadataEdit metadata_edit(const StepArgs& step, const wheel::Wheel& built, bool may_have_other_label) {
  const stack::PackageInCell& package = step.package;
  const stack::Settings& settings = *package.settings;
  lock::InputResolver& resolver = step.resolver;
  wheel::MetadataEdit edit{.remove_requires = settings.remove_requires, .add_requires = settings.add_requires};
  if (!settings.rename.empty()) edit.name = settings.rename;

  bool pins_a_label = false;
  for (const std::string& name : settings.run_needs) {
    const stack::Settings* needed = package.resolved->find(name);
    if (!needed || !step.wheels.contains(name)) continue;
    const report::WheelRecord& need = step.wheels.at(name).record;
    // The source's own requirement names the need as it was called before `rename`.
    const auto before = needed->rename.empty() ? Strings{} : resolver.project_names(package.sibling(name));
    for (const std::string& project : before) {
      if (project != packaging::WheelName::parse(need.file).project()) edit.remove_requires.push_back(project);
    }
    const std::string pinned = stack::pinned_version(settings, *needed, need.version);
    if (pinned.empty()) continue;
    edit.pins.emplace_back(need.distribution, packaging::Version::parse(pinned));
    const std::string& label = needed->versioning.local_version;
    pins_a_label = pins_a_label || (!label.empty() && !edit.pins.back().second.local.empty());
  }

  const bool labelled =
      !plan::is_pure_wheel(built.file_name()) || pins_a_label || lock::metadata_differs_by_variant(resolver, package);
  packaging::Version made = built.name().version;
  if (may_have_other_label) made = made.without_local();
  const std::string source_version =
      settings.versioning.version_file.empty() ? made.to_string() : lock::stated_version(resolver, package).value();
  const auto version =
      packaging::Version::parse(lock::version_after_rules(resolver, package, source_version, labelled));
  if (version.to_string() != built.name().version.to_string()) {
    edit.version = version.to_string();
    warn_of_stale_version(step, built, version);
  }
  return edit;
}

}  // namespace wheelyard::run
