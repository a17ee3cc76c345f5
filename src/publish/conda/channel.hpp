#pragma once

// Adds conda packages to a channel in a folder or a bucket.

#include "publish/conda/package.hpp"
#include "publish/options.hpp"

namespace wheelyard::publish {

// Uploads the packages, then lists them in each <subdir>/repodata.json, dependencies first. That file is the channel's
// only state, and is replaced by a conditional write. Entries that other tools wrote are kept.
PublishResult add_to_channel(store::Store& store, std::vector<CondaPackage> packages, const AddOptions& options);

}  // namespace wheelyard::publish
