#pragma once

// Uploading wheels and conda packages to anaconda.org, or to a server with the same API.

#include <vector>

#include "publish/conda/package.hpp"
#include "publish/outcome.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::publish {

// `destination` is anaconda://OWNER or anaconda://OWNER/LABEL. Uploads dependencies first.
PublishResult upload_to_anaconda(const std::vector<WheelFile>& wheels, const std::vector<CondaPackage>& packages,
                                 const std::string& destination, OnExisting on_existing, bool dry_run);

}  // namespace wheelyard::publish
