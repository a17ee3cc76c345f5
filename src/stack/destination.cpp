#include "stack/destination.hpp"

#include <algorithm>

#include "base/system.hpp"

namespace wheelyard::stack {
namespace {

std::optional<std::string> unmet_condition(const std::string& what, const Strings& globs, const std::string& actual) {
  if (globs.empty()) return std::nullopt;
  const std::string wanted = "'" + join(globs, "' or '") + "'";
  if (actual.empty()) return "this run has no " + what + ", and it must be " + wanted;
  if (matches_any(globs, actual)) return std::nullopt;
  return "the " + what + " is '" + actual + "', not " + wanted;
}

}  // namespace

Occasion occasion_in_actions(const std::string& channel) {
  Occasion occasion{channel};
  occasion.event = get_env("GITHUB_EVENT_NAME").value_or("");
  occasion.owner = get_env("GITHUB_REPOSITORY_OWNER").value_or("");
  // For pull_request_target, the ref is that of the base branch.
  const std::string ref = occasion.is_pull_request() ? "" : get_env("GITHUB_REF").value_or("");
  if (ref.starts_with("refs/heads/")) occasion.branch = ref.substr(11);
  if (ref.starts_with("refs/tags/")) occasion.tag = ref.substr(10);
  return occasion;
}

std::optional<std::string> Conditions::unmet(const Occasion& occasion) const {
  if (auto why = unmet_condition("channel", channel, occasion.channel)) return why;
  if (auto why = unmet_condition("event", event, occasion.event)) return why;
  Strings owners;
  for (const std::string& name : owner) owners.push_back(to_lower(name));
  if (auto why = unmet_condition("owner", owners, to_lower(occasion.owner))) return why;
  // No run has both a branch and a tag, so with both conditions either will do.
  if (!tag.empty() && (branch.empty() || !occasion.tag.empty())) return unmet_condition("tag", tag, occasion.tag);
  return unmet_condition("branch", branch, occasion.branch);
}

bool Destination::takes(const Settings& package) const {
  return package.publish && (kind != "conda" || package.conda.enabled) &&
         (packages.empty() || contains(packages, package.name));
}

}  // namespace wheelyard::stack
