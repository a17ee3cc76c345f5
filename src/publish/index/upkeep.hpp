#pragma once

// The commands that look after an index: `index prune`, `yank`, `rollback`, `rebuild` and `verify`.

#include <map>
#include <optional>
#include <string>

#include "publish/index/plans.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

struct PruneOptions {
  uint64_t keep = 1;
  // How long an unlisted file stays, in seconds: for downloads under way, cached pages, and a rollback.
  uint64_t grace = uint64_t{7} * 24 * 3600;
  bool dry_run = false;
};
struct PruneResult {
  Strings unlisted;
  Strings deleted;
  size_t aborted_uploads = 0;
  size_t deleted_locks = 0;
};
PruneResult prune(store::Store& store, const PruneOptions& options);

struct YankResult {
  Strings changed;
  Strings dependants;  // files that pin a yanked one, which makes installers take it despite the yank
  Strings stranded;    // files whose floor has lost its last match
};
// Yanks the selected files. If `reason` is unset, as opposed to empty, it undoes their yank.
YankResult yank(store::Store& store, const Strings& selectors, const std::optional<std::string>& reason, bool dry_run);

RollbackPlan rollback(store::Store& store, uint64_t serial, bool dry_run);

struct RebuildResult {
  Strings adopted;
  std::map<std::string, std::string> unlisted;  // each with the reason
  std::map<std::string, std::string> ignored;   // files that could not be adopted, each with the reason
  Strings restored;                             // .metadata files
};
// Lists the wheels that the state does not know, unlists those that are gone along with the wheels that cannot be
// installed without them, mends .metadata files, and writes every page. It also works where the state is damaged or
// missing. Each project that could be installed still can.
RebuildResult rebuild(store::Store& store, bool dry_run);

struct VerifyResult {
  uint64_t serial = 0;
  size_t files = 0;  // listed ones
  Strings errors;
  Strings warnings;
};
// Compares the state with the files and pages in the store, and changes nothing. `deep` also reads every wheel, to
// compare its hash.
VerifyResult verify(store::Store& store, bool deep);

}  // namespace wheelyard::publish
