#pragma once

// The entry point for publishing: checks the files, and passes them to the code for the kind of destination.

#include <vector>

#include "publish/index/add.hpp"

namespace wheelyard::publish {

enum class Service { folder, s3, pypi, anaconda };

// The destination is a folder, s3://bucket/prefix, pypi, pypi+URL or anaconda://owner/label. Throws a UsageError for
// anything else.
Service service_of(const std::string& destination);

// Publishes wheels, sdists and conda packages, and on PyPI their attestations. None becomes visible before all of them
// have passed their checks.
PublishResult publish_files(const std::vector<fs::path>& files, const std::string& destination,
                            const PublishOptions& options);

}  // namespace wheelyard::publish
