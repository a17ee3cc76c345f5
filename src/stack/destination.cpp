#include "stack/destination.hpp"

#include <algorithm>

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

std::optional<std::string> Conditions::unmet(const std::string& run_channel, const ci_host::Trigger& trigger) const {
  if (auto why = unmet_condition("channel", channel, run_channel)) return why;
  if (auto why = unmet_condition("event", event, trigger.event)) return why;
  Strings owners;
  for (const std::string& name : owner) owners.push_back(to_lower(name));
  if (auto why = unmet_condition("owner", owners, to_lower(trigger.owner))) return why;
  // No run has both a branch and a tag, so with both conditions either will do.
  if (!tag.empty() && (branch.empty() || !trigger.tag.empty())) return unmet_condition("tag", tag, trigger.tag);
  return unmet_condition("branch", branch, trigger.branch);
}

bool Destination::takes(const Settings& package) const {
  return package.publish && (kind != "conda" || package.conda.enabled) &&
         (packages.empty() || contains(packages, package.name));
}

}  // namespace wheelyard::stack
