#pragma once

// Checks the address of a service before a token is sent to it.

#include <string>

#include "base/net/url.hpp"

namespace wheelyard::publish {

// Throws a UsageError if the connection would not be encrypted, or if the address itself holds credentials.
Url service_url(const std::string& text);

}  // namespace wheelyard::publish
