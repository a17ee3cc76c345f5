#include "lock/required_wheels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/net/url.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "environment/install/resolver.hpp"
#include "environment/provision/python.hpp"
#include "lock/installed_set.hpp"
#include "source/distribution.hpp"
#include "source/index_page.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::lock {
namespace {

using packaging::Interpreter;
using packaging::Requirement;
using packaging::Version;

constexpr const char* against_hint =
    "check the requirement given to --against, and the indexes that pip or uv is set to use";

// The tag gives the oldest system that the wheel runs on, and its requirements may well need a newer one.
Interpreter on_platform_of(Interpreter python, const std::string& tag) {
  const Host& host = this_host();
  python.platform = tag == "any" ? host.system + "_" + host.arch : packaging::platforms_for(tag).front();
  if (python.platform.starts_with("linux_"))
    python.platform.replace(0, 5, host.system == "musllinux" ? "musllinux" : "manylinux");
  const Strings parts = split(tag, '_');
  const auto oldest = parts.size() > 3 ? Version::try_parse(parts[1] + "." + parts[2]) : std::nullopt;
  if (oldest && *oldest > Version::parse(python.effective_system_version()))
    python.system_version = oldest->to_string();
  return python;
}

std::optional<Version> newest_release_for(const Interpreter& target, const Requirement& requirement,
                                          const std::vector<source::IndexLink>& links) {
  std::optional<Version> newest;
  for (const source::IndexLink& link : links) {
    const auto name = packaging::WheelName::try_parse(file_name_of(link.url));
    if (name && name->project() == requirement.project() && requirement.specifiers.contains(name->version) &&
        (requirement.specifiers.is_exact() || !name->version.is_prerelease()) &&
        std::ranges::any_of(name->tags(), [&](const packaging::Tag& tag) { return target.accepts(tag); })) {
      newest = std::max(newest.value_or(name->version), name->version);
    }
  }
  return newest;
}

// A wheel for several Pythons is judged with one for which the first requirement has its newest release: this machine's
// if that will do, or else the oldest.
Interpreter target_beside(const WheelsRequest& request, const FetchOptions& options) {
  std::vector<Interpreter> targets;
  for (const packaging::Tag& tag : request.beside.tags()) {
    if (tag.python == "py2" || tag.platform != request.beside.platforms.front()) continue;
    for (const Interpreter& python : packaging::pythons_for(tag))
      targets.push_back(on_platform_of(python, tag.platform));
  }
  if (targets.empty()) throw Error(request.beside.to_string() + " is for no Python 3", "give --against a path");
  if (targets.size() == 1) return targets.front();
  if (const auto own = environment::try_find_host_python(""))
    std::ranges::stable_partition(targets, [&](const Interpreter& target) { return target.python == own->name; });
  const Requirement& first = request.requirements.front();
  const auto links = first.url.empty() ? source::project_links(first.project(), request.indexes, options)
                                       : std::vector<source::IndexLink>{{first.url, "", "", false}};
  return std::ranges::max(targets, {},
                          [&](const Interpreter& target) { return newest_release_for(target, first, links); });
}

// Empty where no resolver can tell. The newest releases are then taken, if they agree.
Strings pins_for(const WheelsRequest& request, const Interpreter& target, InstalledSets& sets,
                 const FetchOptions& options) {
  // pip would look for this system's requirements among the other's wheels.
  const bool is_own_system = target.is_this_platform();
  if (!is_own_system && !find_program("uv")) return {};
  environment::ResolveRequest resolving{mapped(request.requirements, &Requirement::to_string), request.at_hand, target,
                                        request.indexes};
  resolving.requirements.emplace_back("--only-binary=:all:");
  resolving.shortcut = [&] { return sets.plain_pins(resolving); };
  try {
    return environment::resolve_requirements(resolving, options);
  } catch (const Error& error) {
    // uv knows only some versions of other systems.
    if (is_own_system) throw Error(error.what(), against_hint);
    return {};
  }
}

}  // namespace

std::vector<fs::path> fetch_required_wheels(const WheelsRequest& request, const FetchOptions& options) {
  InstalledSets sets(options, false);
  SetQuery query{.target = target_beside(request, options),
                 .takes_newest = true,
                 .takes_recent_answers = true,
                 .announces_downloads = true};
  query.pins = pins_for(request, query.target, sets, options);
  for (const std::string& project : request.at_hand) query.supplied.push_back({project});
  std::vector<fs::path> paths;
  for (const Requirement& requirement : request.requirements) {
    if (requirement.url.empty() || contains(request.at_hand, requirement.project())) {
      query.requirements.push_back(requirement.to_string());
      continue;
    }
    const source::Distribution file = source::find_distribution(
        {source::DistributionQuery::Kind::wheel, requirement.url, "", query.target, request.indexes}, options);
    const wheel::Wheel wheel(paths.emplace_back(source::fetch_distribution(file, request.indexes, options)));
    query.supplied.push_back(
        {requirement.project(), file.version, wheel.metadata().get_all("Requires-Dist"), requirement.extras});
  }
  const InstalledSet set = sets.find(query, request.indexes);
  if (!set.failures.empty()) throw Error(set.failures.front(), against_hint);
  if (!set.missing.empty()) {
    throw Error(fmt::format("no index has a {}-{} wheel for {}", query.target.abi(), query.target.platform,
                            join(set.missing, ", ")),
                against_hint);
  }
  if (!set.conflicts.empty()) {
    throw Error("the newest releases do not fit together: " + set.conflicts.front(),
                "give --against a version of that project that suits all, or its file");
  }
  append(paths, mapped(set.wheels, &IndexWheel::path));
  return paths;
}

}  // namespace wheelyard::lock
