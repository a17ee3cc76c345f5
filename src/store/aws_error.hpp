#pragma once

// The XML body with which S3 and STS explain a failure.

#include <string>

#include "base/net/http.hpp"

namespace wheelyard::store {

struct AwsError {
  std::string code;  // as in "NoSuchBucket"
  std::string message;
  std::string region;  // the bucket's, if the request went to another
};

// All fields are empty if the body has no error in it. That includes a body that is not XML, such as a proxy's page.
AwsError aws_error_in(const http::Response& response);

}  // namespace wheelyard::store
