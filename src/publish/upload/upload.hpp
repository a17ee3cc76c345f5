#pragma once

// Uploading to PyPI and anaconda.org, or to servers with the same APIs. Dependencies are uploaded first.

#include <string>
#include <vector>

#include "base/net/url.hpp"
#include "publish/conda/package.hpp"
#include "publish/options.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::publish {

// `destination` is pypi or pypi+URL. Every wheel must pass every check first, because the API cannot undo an upload.
PublishResult upload_to_pypi(const std::vector<WheelFile>& wheels, const std::string& destination,
                             const PublishOptions& options);
// `destination` is anaconda://OWNER or anaconda://OWNER/LABEL.
PublishResult upload_to_anaconda(const std::vector<WheelFile>& wheels, const std::vector<CondaPackage>& packages,
                                 const std::string& destination, const PublishOptions& options);

// An address that a token may be sent to. Throws a UsageError if the connection would not be encrypted, or if the
// address itself holds credentials.
Url service_url(const std::string& text);
// The indices of the files, dependencies first. An sdist follows its wheels, or pip would compile it meanwhile.
std::vector<size_t> upload_order(const std::vector<WheelFile>& wheels);

}  // namespace wheelyard::publish
