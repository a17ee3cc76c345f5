#pragma once

// Finding credentials for AWS in the places where AWS's own tools look.

#include <optional>

#include "store/aws_settings.hpp"
#include "store/aws_signature.hpp"

namespace wheelyard::store {

// Tries, in this order: environment variables; the profile's role; web identity; the profile's keys or
// process; the container's endpoint; the instance's metadata. Throws if a source is set up but fails.
std::optional<AwsCredentials> find_aws_credentials(const AwsSettings& settings);

}  // namespace wheelyard::store
