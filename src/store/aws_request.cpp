#include <fmt/core.h>

#include "base/io/hash.hpp"
#include "base/text/markup.hpp"
#include "base/text/text.hpp"
#include "base/text/time.hpp"
#include "store/aws.hpp"

namespace wheelyard::store {

std::string canonical_query(const std::map<std::string, std::string>& parameters) {
  Strings pairs;
  for (const auto& [name, value] : parameters) pairs.push_back(percent_encode(name) + "=" + percent_encode(value));
  return join(pairs, "&");
}

http::Headers sign_request(const AwsRequest& request, const AwsCredentials& credentials, int64_t now) {
  const std::string time = format_utc(now, "%Y%m%dT%H%M%SZ");
  http::Headers headers = request.headers;
  headers.emplace_back("Host", request.url.host);
  headers.emplace_back("X-Amz-Date", time);
  if (request.service == "s3") headers.emplace_back("X-Amz-Content-Sha256", request.payload_sha256);
  if (!credentials.session_token.empty()) headers.emplace_back("X-Amz-Security-Token", credentials.session_token);

  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : headers) sorted[to_lower(name)] = trim(value);
  Strings names;
  std::string lines;
  for (const auto& [name, value] : sorted) {
    names.push_back(name);
    lines += name + ":" + value + "\n";
  }
  const std::string canonical = join(
      Strings{request.method, request.url.path, request.url.query, lines, join(names, ";"), request.payload_sha256},
      "\n");

  const Strings scope = {time.substr(0, 8), request.region, request.service, "aws4_request"};
  std::string key = "AWS4" + credentials.secret;
  for (const std::string& part : scope) key = hmac_sha256(key, part);
  const std::string to_sign = join(Strings{"AWS4-HMAC-SHA256", time, join(scope, "/"), sha256_hex(canonical)}, "\n");
  headers.emplace_back("Authorization", fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                                    credentials.key_id, join(scope, "/"), join(names, ";"),
                                                    to_hex(hmac_sha256(key, to_sign))));
  return headers;
}

AwsError aws_error_in(const http::Response& response) {
  if (response.body.empty()) return {};
  try {
    const XmlElement root = parse_xml(response.body, "the answer");
    return {root.text_of("Code"), root.text_of("Message"), root.text_of("Region")};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace wheelyard::store
