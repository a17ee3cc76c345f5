#pragma once

// Signing requests to AWS with Signature Version 4.

#include <map>
#include <string>

#include "base/net/http.hpp"
#include "base/net/url.hpp"

namespace wheelyard::store {

struct AwsCredentials {
  std::string key_id;
  std::string secret;
  std::string session_token;
  int64_t expires = 0;  // seconds since 1970; 0 for never
};

// A query string in the sorted and encoded form that is signed. The same text must be sent.
std::string canonical_query(const std::map<std::string, std::string>& parameters);

struct AwsRequest {
  std::string service;
  std::string region;
  std::string method;
  Url url;  // its query must be canonical
  http::Headers headers;
  std::string payload_sha256;  // in hex, or "UNSIGNED-PAYLOAD"
};

// The request's headers, with those of Signature Version 4 added. libcurl has a signer too, but Debian 12's does not
// sort the query and hashes only bodies that are held in memory.
http::Headers sign_request(const AwsRequest& request, const AwsCredentials& credentials, int64_t now);

}  // namespace wheelyard::store
