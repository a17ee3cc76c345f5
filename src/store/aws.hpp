#pragma once

// What a request to S3 or STS needs: the user's settings, credentials, a signature, and reading the answer's error.

#include <map>
#include <optional>
#include <string>

#include "base/net/http.hpp"
#include "base/net/url.hpp"

namespace wheelyard::store {

// The variables, and the files ~/.aws/config and ~/.aws/credentials, as AWS's own tools read them.
class AwsSettings {
 public:
  // Throws if AWS_PROFILE names a profile that does not exist.
  AwsSettings();

  const std::string& profile() const { return profile_; }
  // A nested key is spelled "s3.addressing_style".
  std::optional<std::string> in_profile(const std::string& profile, const std::string& key) const;
  // The environment variable if it is set, or else the key in the chosen profile.
  std::optional<std::string> get(const std::string& variable, const std::string& key) const;

  std::string region() const;
  // The URL that the user has set for "s3" or "sts" in place of AWS's, if any.
  std::optional<std::string> endpoint(const std::string& service) const;
  std::string ca_file() const { return get("AWS_CA_BUNDLE", "ca_bundle").value_or(""); }

 private:
  void read(const std::string& variable, const std::string& default_name);
  std::optional<std::string> in_section(const std::string& section, const std::string& key) const;

  std::string profile_;
  std::map<std::string, std::map<std::string, std::string>> sections_;
};

// "s3.eu-west-1.amazonaws.com". Throws if the region is not a plain word, since it becomes part of a host's name.
std::string aws_host(const std::string& service, const std::string& region);

struct AwsCredentials {
  std::string key_id;
  std::string secret;
  std::string session_token;
  int64_t expires = 0;  // seconds since 1970; 0 for never
};
// Tries, in this order: environment variables; the profile's role; web identity; the profile's keys or
// process; the container's endpoint; the instance's metadata. Throws if a source is set up but fails.
std::optional<AwsCredentials> find_aws_credentials(const AwsSettings& settings);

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

// The XML body with which a service explains a failure.
struct AwsError {
  std::string code;  // as in "NoSuchBucket"
  std::string message;
  std::string region;  // the bucket's, if the request went to another
};
// All fields are empty if the body has no error in it. That includes a body that is not XML, such as a proxy's page.
AwsError aws_error_in(const http::Response& response);

}  // namespace wheelyard::store
