#include "store/s3_client.hpp"

#include <fmt/core.h>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/io/log.hpp"
#include "base/os/system.hpp"
#include "base/text/text.hpp"

namespace wheelyard::store {

S3Address S3Address::parse(const std::string& location) {
  Strings parts = split(location.substr(std::string_view("s3://").size()), '/');
  const bool is_plain = !parts.empty() && !parts[0].empty() && percent_encode(parts[0]) == parts[0];
  // HTTP clients and proxies remove "." and "..", after the request has been signed.
  if (!is_plain || contains(parts, ".") || contains(parts, "..")) {
    throw UsageError("'" + redact_url(location) + "' is not the address of a bucket",
                     "write s3://BUCKET or s3://BUCKET/PREFIX");
  }
  S3Address address{parts[0]};
  for (size_t i = 1; i < parts.size(); ++i) {
    if (!parts[i].empty()) address.prefix += parts[i] + "/";
  }
  return address;
}

Url bucket_url(const std::string& bucket, const std::string& region, const std::optional<std::string>& endpoint,
               const std::string& style) {
  Url url = Url::parse(endpoint ? *endpoint : "https://" + aws_host("s3", region));
  if (!url.path.ends_with('/')) url.path += '/';
  // AWS's wildcard certificate does not cover a name with dots.
  const bool fits_host = bucket.find_first_of("._") == std::string::npos && bucket == to_lower(bucket);
  if (style == "virtual" || (style != "path" && !endpoint && fits_host)) {
    url.host = bucket + "." + url.host;
  } else {
    url.path += bucket + "/";
  }
  return url;
}

S3Client::S3Client(std::string bucket, const std::string& endpoint)
    : bucket_(std::move(bucket)),
      endpoint_(endpoint.empty() ? settings_.endpoint("s3") : endpoint),
      region_(settings_.region()) {}

std::optional<AwsCredentials> S3Client::credentials() {
  constexpr int64_t renewal_margin = 120;
  const std::scoped_lock lock(mutex_);
  if (!searched_ ||
      (credentials_ && credentials_->expires != 0 && credentials_->expires < unix_now() + renewal_margin)) {
    credentials_ = find_aws_credentials(settings_);
    searched_ = true;
  }
  return credentials_;
}

http::Response S3Client::send(const std::string& key, const Query& query, http::Request request,
                              std::string body_sha256) {
  constexpr unsigned max_resends = 4;
  if (body_sha256.empty()) body_sha256 = to_hex(request.body == nullptr ? sha256("") : sha256(*request.body));
  AwsRequest call{.service = "s3", .method = request.method, .headers = request.headers, .payload_sha256 = body_sha256};
  request.follow_redirects = false;
  request.ca_file = settings_.ca_file();
  request.sign = [&] {
    const auto signer = credentials();
    return signer ? sign_request(call, *signer, unix_now()) : call.headers;
  };
  const auto attempt = [&] {
    call.url = bucket_url(bucket_, call.region, endpoint_,
                          settings_.in_profile(settings_.profile(), "s3.addressing_style").value_or(""));
    call.url.path += percent_encode(key, "/");
    call.url.query = canonical_query(query);
    request.url = call.url.to_string();
    // S3 answers 400 if the body was damaged or delayed in transit, and sending it again can succeed.
    const Strings transfer_errors = {"BadDigest", "XAmzContentSHA256Mismatch", "IncompleteBody", "RequestTimeout"};
    for (unsigned retry = 0;; ++retry) {
      http::Response response = http::send(request);
      const std::string code = response.status == 400 ? aws_error_in(response).code : "";
      if (retry == max_resends || !contains(transfer_errors, code)) return response;
      console::detail(fmt::format("{} {} failed: {}; retrying", request.method, key, code));
      request.progress = {};
    }
  };
  {
    const std::scoped_lock lock(mutex_);
    call.region = region_;
  }
  http::Response response = attempt();
  if (response.status != 301 && response.status != 307 && response.status != 400) return response;
  // S3 names the right region. The address is made from that, never taken from a redirect.
  const std::string bucket_region = response.header("x-amz-bucket-region").value_or(aws_error_in(response).region);
  if (bucket_region.empty() || bucket_region == call.region) return response;
  {
    const std::scoped_lock lock(mutex_);
    call.region = region_ = bucket_region;
  }
  return attempt();
}

Error S3Client::failure(const std::string& action, const http::Response& response) {
  const AwsError error = aws_error_in(response);
  const std::string& code = error.code;
  std::string hint;
  if (code == "NoSuchBucket") {
    hint = "create the bucket, or check its name and the endpoint";
  } else if (code == "AccessControlListNotSupported") {
    hint = "this bucket has ACLs turned off: leave out the ACL, and use a bucket policy";
  } else if (code == "BadDigest") {
    hint = "the bytes keep arriving damaged: check this machine's memory, the network and any proxy";
  } else if (code == "RequestTimeTooSkewed") {
    hint = "set this machine's clock";
  } else if (response.status == 501) {
    hint = "the server must support conditional writes (If-Match and If-None-Match)";
  } else if (response.status == 401 || response.status == 403) {
    hint = has_credentials()
               ? "check the credentials; they need s3:ListBucket, s3:GetObject, s3:PutObject and s3:DeleteObject"
               : "no AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
  }
  // The rest of the body can echo the signed request, session token included.
  http::Response brief = response;
  brief.body = code.empty() ? "" : mask_secrets(fmt::format("{} ({})", error.message, code));
  return brief.failure(action, hint);
}

}  // namespace wheelyard::store
