#include "lock/versions.hpp"

#include <fmt/core.h>

#include "stack/version.hpp"

namespace wheelyard::lock {
namespace {

// What the stack writes into the package's metadata, the version aside.
Strings metadata_edits(const stack::PackageInCell& unit) {
  const stack::Settings& settings = *unit.settings;
  Strings edits{settings.source.request, settings.rename, join(settings.add_requires, "\n"),
                join(settings.remove_requires, "\n")};
  for (const std::string& name : settings.run_needs) {
    const stack::Settings* need = unit.resolved->find(name);
    if (need) edits.push_back(need->rename + " " + need->source.request);
  }
  return edits;
}

}  // namespace

std::optional<std::string> stated_version(InputResolver& resolver, const stack::PackageInCell& unit) {
  const stack::Versioning& rules = unit.settings->versioning;
  Sources& sources = resolver.sources();
  if (!rules.version.empty()) return rules.version;
  if (const stack::PackagePath& file = rules.version_file; !file.empty()) {
    const auto text = sources.read(file.package.empty() ? unit : unit.sibling(file.package), file.path);
    if (!text) return std::nullopt;
    const auto version = *text ? stack::version_in_file(**text) : std::nullopt;
    if (!version) {
      throw Error(fmt::format("the version file {} of {} {}", file.path, unit.name(),
                              *text ? "does not hold a version" : "does not exist"),
                  "'version-file' names a file in the source that holds a version such as 2.9.0a0, or assigns it to "
                  "__version__");
    }
    return version;
  }
  const auto project = sources.project(unit);
  if (!project) return std::nullopt;
  return project->version.empty() ? sources.locked(unit).value_or(stack::LockedSource{}).version : project->version;
}

std::string ruled_version(InputResolver& resolver, const stack::PackageInCell& unit, const std::string& source_version,
                          bool labelled) {
  const stack::Versioning& rules = unit.settings->versioning;
  const std::string commit = rules.commit_label > 0 ? resolver.sources().commit(unit).value_or("") : "";
  return stack::stack_version(rules,
                              {source_version, resolver.stack().choices.channel, resolver.date(), commit, labelled});
}

std::optional<std::string> version_input(InputResolver& resolver, const stack::PackageInCell& unit) {
  const stack::Versioning& rules = unit.settings->versioning;
  if (!stack::changes_version(rules, resolver.stack().choices.channel)) return "";
  const auto stated = stated_version(resolver, unit);
  if (!stated || (rules.commit_label > 0 && !resolver.sources().commit(unit))) return std::nullopt;
  if (!stated->empty()) return ruled_version(resolver, unit, *stated, true);
  return "*" + ruled_version(resolver, unit, "0", true).substr(1);
}

bool metadata_differs_by_variant(InputResolver& resolver, const stack::PackageInCell& unit) {
  // If one variant's differs from another's, every variant's differs from one of the two.
  return resolver.differs_by_variant.get(unit.cell().plain_id + "/" + unit.name(), [&] {
    for (const stack::Cell& cell : resolver.stack().cells) {
      if (cell.plain_id != unit.cell().plain_id || cell.id == unit.cell().id) continue;
      const stack::ResolvedCell& other = resolver.resolved(cell);
      const stack::Settings* settings = other.find(unit.name());
      if (settings && metadata_edits({&other, settings}) != metadata_edits(unit)) return true;
    }
    return false;
  });
}

}  // namespace wheelyard::lock
