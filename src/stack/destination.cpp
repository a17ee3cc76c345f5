#include "stack/destination.hpp"

#include "base/net/url.hpp"
#include "stack/layers.hpp"

namespace wheelyard::stack {
namespace {

std::optional<std::string> unmet_condition(const std::string& what, const Strings& globs, const std::string& actual) {
  if (globs.empty()) return std::nullopt;
  const std::string wanted = "'" + join(globs, "' or '") + "'";
  if (actual.empty()) return "this run has no " + what + ", and it must be " + wanted;
  if (matches_any(globs, actual)) return std::nullopt;
  return "the " + what + " is '" + actual + "', not " + wanted;
}

void check_destination(const Destination& destination, const Origin& origin) {
  const std::string& to = destination.to.written();
  const auto refuse_if = [&](bool wrong, const std::string& what, const std::string& hint) {
    if (wrong) throw origin.error("publish." + destination.name + ": " + what, hint);
  };
  const bool is_pypi = destination.is_pypi();
  const bool is_anaconda = to.starts_with("anaconda://");
  const bool is_s3 = to.starts_with("s3://");
  const std::string kinds = "it is a folder, s3://bucket/prefix, pypi, pypi+URL or anaconda://owner/label";
  refuse_if(to.empty(), "'to' is missing", kinds);
  refuse_if(!is_pypi && !is_anaconda && !is_s3 && has_scheme(to), "'to' is no kind of destination", kinds);
  refuse_if(!is_anaconda && destination.on_existing == "overwrite", "only anaconda:// can overwrite",
            "files in an index never change; --respin N gives a rebuild new names");
  refuse_if(is_pypi && destination.kind == "conda", "PyPI takes no conda packages", "remove 'kind'");
  refuse_if(!is_pypi && destination.max_size != 0, "'max-size' is for PyPI", "remove it");
  refuse_if(!is_pypi && destination.allow_partial, "'allow-partial' is for PyPI",
            "remove it; other destinations get each cell that passes");
  refuse_if(!is_pypi && destination.attestations, "'attestations' is for PyPI", "remove it");
  refuse_if(destination.keep == 0 && destination.grace != Destination().grace, "'grace' needs 'keep'", "add keep = N");
  refuse_if(!is_s3 && !(destination.acl.empty() && destination.endpoint.empty()), "'acl' and 'endpoint' are for s3://",
            "remove them");
  refuse_if(destination.keep != 0 && (is_pypi || is_anaconda || destination.kind == "conda"),
            "'keep' is for an index of wheels in a folder or bucket", "remove it");
}

}  // namespace

std::vector<Destination> read_destinations(const std::vector<Table>& tables, const Stack& stack) {
  std::vector<Destination> destinations;
  for (const Table& table : merged_tables(tables, "publish")) {
    Destination& destination = destinations.emplace_back();
    destination.name = table.name;
    destination.kind.clear();
    destination.on_existing = stack.choices.channel == "nightly" ? "skip" : "refuse";
    apply_all(table.fixed, {.destination = &destination}, stack.root);
    if (destination.kind.empty())
      destination.kind = destination.to.written().starts_with("anaconda://") ? "conda" : "wheel";
    check_destination(destination, table.origin);
    destination.trusted_publishing |= destination.attestations;
  }
  return destinations;
}

std::optional<std::string> Conditions::unmet(const std::string& run_channel, const ci_host::Trigger& trigger) const {
  if (auto why = unmet_condition("channel", channel, run_channel)) return why;
  if (auto why = unmet_condition("event", event, trigger.event)) return why;
  if (auto why = unmet_condition("owner", mapped(owner, to_lower), to_lower(trigger.owner))) return why;
  // No run has both a branch and a tag. If both conditions are given, it is enough that one holds.
  if (!tag.empty() && (branch.empty() || !trigger.tag.empty())) return unmet_condition("tag", tag, trigger.tag);
  return unmet_condition("branch", branch, trigger.branch);
}

bool Destination::is_pypi() const {
  return to.written() == "pypi" || to.written().starts_with("pypi+");
}

bool Destination::takes(const Settings& package) const {
  return package.publish && (kind != "conda" || package.conda.enabled) &&
         (packages.empty() || contains(packages, package.name));
}

}  // namespace wheelyard::stack
