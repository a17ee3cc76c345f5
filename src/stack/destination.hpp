#pragma once

// The stack file's [publish.NAME] tables: where wheels are published, and under which conditions.

#include <cstdint>
#include <optional>
#include <string>

#include "ci_host/ci_host.hpp"
#include "stack/cell.hpp"
#include "stack/settings.hpp"
#include "stack/template.hpp"

namespace wheelyard::stack {

// The `when` table. One glob of each list must match, and an empty list always holds. A value that is not known, such
// as the branch of a tag's run, matches no glob.
struct Conditions {
  Strings channel;
  Strings branch;
  Strings tag;
  Strings event;
  Strings owner;

  // Why they do not hold, as in "the branch is 'fix', not 'main'"; nothing if they do.
  std::optional<std::string> unmet(const std::string& run_channel, const ci_host::Trigger& trigger) const;
};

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
  bool allow_partial = false;  // a release may go to PyPI without some of its cells
  bool attestations = false;
  std::string acl;
  std::string endpoint;  // of an S3 server

  // For generated workflows.
  Strings secrets;
  bool trusted_publishing = false;
  std::string environment;

  // PyPI, or a server with its upload API. It gets all cells in one release, where others get each as it passes.
  bool is_pypi() const;
  // Whether the package is published to this destination.
  bool takes(const Settings& package) const;
};

}  // namespace wheelyard::stack
