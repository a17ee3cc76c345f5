// Finds the version that a package's wheel gets, from its source and the lock. The rules are in stack/version.hpp.

#include <fmt/core.h>

#include "lock/input_resolver.hpp"
#include "stack/version.hpp"

namespace wheelyard::lock {
namespace {

// What the stack writes into the package's metadata, except the version.
Strings metadata_edits(const stack::PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  Strings edits{settings.source.request, settings.rename, join(settings.add_requires, "\n"),
                join(settings.remove_requires, "\n")};
  for (const std::string& name : settings.run_needs) {
    const stack::Settings* need = package.resolved->find(name);
    if (need) edits.push_back(need->rename + " " + need->source.request);
  }
  return edits;
}

}  // namespace

std::optional<std::string> InputResolver::stated_version(const stack::PackageInCell& package) {
  const stack::Versioning& rules = package.settings->versioning;
  if (!rules.version.empty()) return rules.version;
  if (const stack::PackagePath& file = rules.version_file; !file.empty()) {
    const auto text = sources_.read(file.package.empty() ? package : package.sibling(file.package), file.path);
    if (!text) return std::nullopt;
    const auto version = *text ? stack::version_in_file(**text) : std::nullopt;
    if (!version) {
      throw Error(fmt::format("the version file {} of {} {}", file.path, package.name(),
                              *text ? "does not hold a version" : "does not exist"),
                  "'version-file' names a file in the source that holds a version such as 2.9.0a0, or assigns it to "
                  "__version__");
    }
    return version;
  }
  const auto project = sources_.project(package);
  if (!project) return std::nullopt;
  return project->version.empty() ? sources_.locked(package).value_or(stack::LockedSource{}).version : project->version;
}

std::string InputResolver::version_after_rules(const stack::PackageInCell& package, const std::string& source_version,
                                               bool labelled) {
  const stack::Versioning& rules = package.settings->versioning;
  const std::string commit = rules.commit_label > 0 ? sources_.commit(package).value_or("") : "";
  return stack::stack_version(rules, {source_version, stack_.choices.channel, date(), commit, labelled});
}

std::optional<std::string> InputResolver::version_before_build(const stack::PackageInCell& package) {
  const stack::Settings& settings = *package.settings;
  if (settings.source.kind == stack::Source::Kind::wheel) {
    const auto file = sources_.locked(package);
    return file ? std::optional(file->version) : std::nullopt;
  }
  auto stated = stated_version(package);
  if (!stated || stated->empty()) return stated;
  if (settings.versioning.commit_label > 0 && !sources_.commit(package)) return std::nullopt;
  return version_after_rules(package, *stated, true);
}

std::optional<std::string> InputResolver::version_input(const stack::PackageInCell& package) {
  const stack::Versioning& rules = package.settings->versioning;
  if (!stack::changes_version(rules, stack_.choices.channel)) return "";
  const auto stated = stated_version(package);
  if (!stated || (rules.commit_label > 0 && !sources_.commit(package))) return std::nullopt;
  if (!stated->empty()) return version_after_rules(package, *stated, true);
  return "*" + version_after_rules(package, "0", true).substr(1);
}

bool InputResolver::metadata_differs_by_variant(const stack::PackageInCell& package) {
  // All variants get the same answer: if any two differ, each variant differs from one of those two.
  return differs_by_variant_.get(package.cell().plain_id + "/" + package.name(), [&] {
    for (const stack::Cell& cell : stack_.cells) {
      if (cell.plain_id != package.cell().plain_id || cell.id == package.cell().id) continue;
      const stack::ResolvedCell& other = resolved(cell);
      const stack::Settings* settings = other.find(package.name());
      if (settings && metadata_edits({&other, settings}) != metadata_edits(package)) return true;
    }
    return false;
  });
}

}  // namespace wheelyard::lock
