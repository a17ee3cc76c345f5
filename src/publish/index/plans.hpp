#pragma once

// What a change to an index would do, as pure functions of what the index holds.

#include <map>
#include <set>

#include "publish/add_options.hpp"
#include "publish/pins.hpp"

namespace wheelyard::publish {

// The file that has this one's name, or a name that means the same: installers go by its parts, not their spelling.
const IndexFile* find_equivalent(const Files& files, const IndexFile& file);

// One outcome per file. `blocked` names those whose key holds other bytes that the index does not know of. Throws if
// the policy refuses a name that is taken, or if a pin would not resolve.
PublishResult plan_addition(const Lookup& index, const Files& files, const std::set<std::string>& blocked,
                            OnExisting policy, const std::map<std::string, FileOrigin>& origins = {});

// The listed files to unlist so that each project keeps its newest `keep` versions, local labels aside. Spared are each
// tag's newest version, and all that a kept file pins. Yanked versions count as neither.
Strings plan_prune(const Projects& projects, uint64_t keep);

struct RollbackPlan {
  Strings relist;
  Strings unlist;
};
// Back to the files that were listed at `serial`, less old ones that are no longer whole and whatever pins those.
// Throws if one of the then newest is among them.
RollbackPlan plan_rollback(const Projects& projects, uint64_t serial,
                           const std::function<bool(const IndexFile&)>& is_whole);

// The listed files that a selector picks: a requirement such as "torch==2.9.0", or a file name with wildcards that ends
// in ".whl". Throws if one picks nothing.
std::vector<const IndexFile*> select_files(const Projects& projects, const Strings& selectors);

// "torch 2.9.0, vision 0.24.0 (12 files)"
std::string summarize(const Strings& file_names);

}  // namespace wheelyard::publish
