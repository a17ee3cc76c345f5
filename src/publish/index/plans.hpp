#pragma once

// What a change to an index would do, as pure functions of what the index holds.

#include <set>

#include "publish/options.hpp"
#include "publish/pins.hpp"

namespace wheelyard::publish {

// The file whose name is the same as this one's to an installer, which compares the version and tags, not their
// spelling.
const IndexFile* find_equivalent(const Files& files, const IndexFile& file);

// Decides what happens to each file. `blocked` names those for which the store holds other bytes that the index does
// not know of. Throws if the policy refuses a name that is taken, or if a pin would not
// resolve.
PublishResult plan_addition(const Lookup& index, const Files& files, const std::set<std::string>& blocked,
                            const AddOptions& options);

struct RollbackPlan {
  Strings relist;
  Strings unlist;
};
// How to return to the files that were listed at `serial`. It leaves out files that have since been lost or damaged,
// and the files that need those. Throws if that leaves out one of the newest wheels of that time.
RollbackPlan plan_rollback(const Projects& projects, uint64_t serial,
                           const std::function<bool(const IndexFile&)>& is_intact);

// The listed files that match a selector: a requirement such as "torch==2.9.0", or a file name with wildcards that ends
// in ".whl" or ".tar.gz". Throws if a selector matches nothing.
std::vector<const IndexFile*> select_files(const Projects& projects, const Strings& selectors);

// "torch 2.9.0, vision 0.24.0 (12 files)"
std::string summarize_files(const Strings& file_names);

}  // namespace wheelyard::publish
