#pragma once

// `index prune`, `yank` and `rollback`: the changes to an index that add no new files.

#include <optional>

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
};
// Yanks the selected files. If `reason` is unset, as opposed to empty, it undoes their yank.
YankResult yank(store::Store& store, const Strings& selectors, const std::optional<std::string>& reason, bool dry_run);

RollbackPlan rollback(store::Store& store, uint64_t serial, bool dry_run);

}  // namespace wheelyard::publish
