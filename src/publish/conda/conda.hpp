#pragma once

// Converts wheels to conda packages, and adds conda packages to a channel in a folder or a bucket.

#include <vector>

#include "publish/conda/package.hpp"
#include "publish/conda/recipe.hpp"
#include "publish/options.hpp"

namespace wheelyard::publish {

// Writes the wheels' conda packages as <folder>/<subdir>/<file>, and returns their paths. The same wheels and options
// give the same bytes.
std::vector<fs::path> convert_to_conda(const std::vector<fs::path>& wheels, const fs::path& folder,
                                       CondaOptions options);

// Uploads the packages, then lists them in each <subdir>/repodata.json, dependencies first. That file is the channel's
// only state, and is replaced by a conditional write. Entries that other tools wrote are kept.
PublishResult add_to_channel(store::Store& store, std::vector<CondaPackage> packages, const AddOptions& options);

}  // namespace wheelyard::publish
