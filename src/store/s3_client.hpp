#pragma once

// Addresses of S3 buckets, and sending requests to them.

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "store/aws.hpp"

namespace wheelyard::store {

struct S3Address {
  std::string bucket;
  std::string prefix;  // empty, or ends in "/"

  // From s3://bucket/prefix. Throws a UsageError.
  static S3Address parse(const std::string& location);
};

// The bucket's URL, ending in "/". A server other than AWS gets the bucket in the path, unless `style` is "virtual".
Url bucket_url(const std::string& bucket, const std::string& region, const std::optional<std::string>& endpoint,
               const std::string& style);

// Signed requests to one bucket. If no credentials are found they are sent unsigned, which can read a public bucket.
class S3Client {
 public:
  using Query = std::map<std::string, std::string>;

  S3Client(std::string bucket, const std::string& endpoint);

  // Fills in the URL and the signature. `key` is the whole key, or empty for the bucket. The body is hashed
  // unless `body_sha256` is given, which may also be "UNSIGNED-PAYLOAD".
  http::Response send(const std::string& key, const Query& query, http::Request request, std::string body_sha256 = {});
  bool has_credentials() { return credentials().has_value(); }
  // An Error with S3's code and message, and a hint.
  Error failure(const std::string& action, const http::Response& response);

 private:
  std::optional<AwsCredentials> credentials();

  const AwsSettings settings_;
  const std::string bucket_;
  const std::optional<std::string> endpoint_;
  std::mutex mutex_;
  std::string region_;
  bool searched_ = false;
  std::optional<AwsCredentials> credentials_;
};

}  // namespace wheelyard::store
