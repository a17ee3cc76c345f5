#pragma once

#include <vector>

#include "publish/index/add.hpp"

namespace wheelyard::publish {

enum class Service { folder, s3, pypi, anaconda };

// For a folder, s3://bucket/prefix, pypi, pypi+URL or anaconda://owner/label. Throws a UsageError for anything else.
Service service_of(const std::string& destination);

struct PublishOptions : AddOptions {
  store::StoreOptions store;
  std::string index_url;  // see PypiOptions
  uint64_t max_size = 0;
};

// Publishes wheels and conda packages, once all of them have been found sound.
PublishResult publish_files(const std::vector<fs::path>& files, const std::string& destination,
                            const PublishOptions& options);

}  // namespace wheelyard::publish
