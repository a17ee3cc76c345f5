#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "stack/cell.hpp"
#include "stack/settings.hpp"
#include "stack/template.hpp"

namespace wheelyard::stack {

// What a run was started by. A field that is not known is empty, and meets no condition.
struct Occasion {
  std::string channel;
  std::string branch;  // empty for a tag and for a pull request
  std::string tag;
  std::string event;  // GitHub's name for it: push, pull_request, schedule, workflow_dispatch...
  std::string owner;

  bool is_pull_request() const { return event.starts_with("pull_request"); }
};

// The occasion as the GITHUB_ variables tell it. Outside GitHub Actions, it has only the channel.
Occasion occasion_in_actions(const std::string& channel);

// Each list holds globs, of which one must match; an empty list always holds.
struct Conditions {
  Strings channel;
  Strings branch;
  Strings tag;
  Strings event;
  Strings owner;

  // Why they do not hold, as in "the branch is 'fix', not 'main'"; nothing if they do.
  std::optional<std::string> unmet(const Occasion& occasion) const;
};

// [publish.NAME]
struct Destination {
  std::string name;
  Template to;   // see Stack::destination_of
  Template url;  // where users read the index, for the `pip install` line; may be empty
  Conditions when;
  Selector select;
  Strings packages;                      // the key `package`; empty for all
  std::string kind = "wheel";            // wheel, conda; conda by default for anaconda://
  uint64_t keep = 0;                     // 0: never prune
  uint64_t grace = uint64_t{7} * 86400;  // seconds from pruning a file to deleting it
  uint64_t max_size = 0;                 // of a file on PyPI; 0 for its usual limit
  std::string on_existing;               // refuse, skip, overwrite; skip by default for nightlies, else refuse
  bool allow_skipped_tests = false;
  bool allow_failures = false;
  std::string acl;
  std::string endpoint;  // of an S3 server

  // For generated workflows.
  Strings secrets;
  bool trusted_publishing = false;
  std::string environment;

  // Whether the package goes there.
  bool takes(const Settings& package) const;
};

}  // namespace wheelyard::stack
