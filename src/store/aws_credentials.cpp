#include <fmt/core.h>

#include "base/io/hash.hpp"
#include "base/os/system.hpp"
#include "base/process/process.hpp"
#include "base/text/json.hpp"
#include "base/text/markup.hpp"
#include "base/text/time.hpp"
#include "store/aws.hpp"

namespace wheelyard::store {
namespace {

using MaybeCredentials = std::optional<AwsCredentials>;

// parse_json is not used, because its errors quote the text, which is secret.
AwsCredentials credentials_from_json(const std::string& text, const std::string& source) {
  const Json document = json_or_null(text);
  const auto field = [&](const char* name) { return text_field(document, name); };
  AwsCredentials credentials{field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken") + field("Token"),
                             parse_time(field("Expiration")).value_or(0)};
  if (credentials.key_id.empty() || credentials.secret.empty()) {
    throw Error(source + " did not give JSON with AccessKeyId and SecretAccessKey");
  }
  return credentials;
}

MaybeCredentials from_variables() {
  const auto key_id = get_env("AWS_ACCESS_KEY_ID");
  if (!key_id) return std::nullopt;
  const auto secret = get_env("AWS_SECRET_ACCESS_KEY");
  if (!secret) throw Error("AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not", "set both, or neither");
  return AwsCredentials{*key_id, *secret, get_env("AWS_SESSION_TOKEN").value_or("")};
}

MaybeCredentials from_container() {
  const auto relative = get_env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const auto address = relative ? "http://169.254.170.2" + *relative : get_env("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (!address) return std::nullopt;
  const Url url = Url::parse(*address);
  if (url.scheme != "https" && !url.is_loopback() &&
      !contains(Strings{"169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"}, url.host)) {
    throw Error("the container's credentials may not come from " + url.origin() + ", which is not encrypted");
  }
  http::Request request{.url = *address, .follow_redirects = false, .use_proxy = false};
  const auto token_file = get_env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  if (const auto token = token_file ? read_file(*token_file) : get_env("AWS_CONTAINER_AUTHORIZATION_TOKEN")) {
    request.headers = {{"Authorization", std::string(trim(*token))}};
  }
  const http::Response response = http::send(request);
  if (!response.ok()) throw response.failure("cannot get the container's AWS credentials");
  return credentials_from_json(response.body, url.origin());
}

MaybeCredentials from_instance(const AwsSettings& settings) {
  if (to_lower(get_env("AWS_EC2_METADATA_DISABLED").value_or("")) == "true") return std::nullopt;
  const Url base = Url::parse(settings.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint")
                                  .value_or("http://169.254.169.254"));
  // Outside EC2 nothing answers, so the wait is short and a failure means only that there are no credentials.
  const auto ask = [&](const std::string& method, const std::string& path,
                       http::Headers headers) -> std::optional<std::string> {
    try {
      const http::Response response = http::send({.method = method,
                                                  .url = base.origin() + path,
                                                  .headers = std::move(headers),
                                                  .retries = 0,
                                                  .timeout = std::chrono::seconds(1),
                                                  .follow_redirects = false,
                                                  .use_proxy = false});
      return response.ok() ? std::optional(response.body) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  const auto token = ask("PUT", "/latest/api/token", {{"X-aws-ec2-metadata-token-ttl-seconds", "300"}});
  if (!token) return std::nullopt;
  const http::Headers session = {{"X-aws-ec2-metadata-token", *token}};
  const std::string roles = "/latest/meta-data/iam/security-credentials/";
  const auto role = ask("GET", roles, session);
  const auto answer = role ? ask("GET", roles + percent_encode(trim(*role), "+=,@"), session) : std::nullopt;
  return answer ? MaybeCredentials(credentials_from_json(*answer, "the instance's metadata")) : std::nullopt;
}

AwsCredentials assume_role(const AwsSettings& settings, std::map<std::string, std::string> form,
                           const MaybeCredentials& signer) {
  form["Version"] = "2011-06-15";
  const std::string text = canonical_query(form);
  const MemorySource body(text);
  const auto endpoint = settings.endpoint("sts");
  const AwsRequest call{.service = "sts",
                        .region = settings.region(),
                        .method = "POST",
                        .url = Url::parse(endpoint ? *endpoint : "https://" + aws_host("sts", settings.region())),
                        .headers = {{"Content-Type", "application/x-www-form-urlencoded; charset=utf-8"}},
                        .payload_sha256 = sha256_hex(text)};
  const http::Response response =
      http::send({.method = call.method,
                  .url = call.url.to_string(),
                  .body = &body,
                  .sign = [&] { return signer ? sign_request(call, *signer, unix_now()) : call.headers; },
                  .ca_file = settings.ca_file()});
  const XmlElement answer =
      response.ok() ? parse_xml(response.body, "the answer of " + call.url.origin()) : XmlElement();
  if (answer.text_of("SecretAccessKey").empty()) {
    const AwsError error = aws_error_in(response);
    throw Error(mask_secrets(fmt::format("cannot assume the role {}: {} answered {} {}: {}", form["RoleArn"],
                                         call.url.origin(), response.status, error.code, error.message)),
                "check the role's trust policy");
  }
  return {answer.text_of("AccessKeyId"), answer.text_of("SecretAccessKey"), answer.text_of("SessionToken"),
          parse_time(answer.text_of("Expiration")).value_or(0)};
}

// `depth` counts the source_profile links that led to this profile.
MaybeCredentials from_profile(const AwsSettings& settings, const std::string& profile, int depth = 0) {
  const auto key = [&](const char* name) { return settings.in_profile(profile, name); };
  const auto variable_or_key = [&](const char* variable, const char* name) {
    return depth == 0 ? settings.get(variable, name) : key(name);
  };
  // When a profile is used as a source_profile, its keys are used even if it also names a role.
  if (key("role_arn") && !key("web_identity_token_file") && !(depth > 0 && key("aws_access_key_id"))) {
    std::map<std::string, std::string> form = {{"Action", "AssumeRole"},
                                               {"RoleArn", *key("role_arn")},
                                               {"RoleSessionName", key("role_session_name").value_or("wheelyard")}};
    if (const auto id = key("external_id")) form["ExternalId"] = *id;
    if (const auto seconds = key("duration_seconds")) form["DurationSeconds"] = *seconds;
    const auto source = key("credential_source");
    const MaybeCredentials signer = key("source_profile") && depth < 8
                                        ? from_profile(settings, *key("source_profile"), depth + 1)
                                    : source == "Environment"         ? from_variables()
                                    : source == "EcsContainer"        ? from_container()
                                    : source == "Ec2InstanceMetadata" ? from_instance(settings)
                                                                      : std::nullopt;
    if (signer) return assume_role(settings, form, signer);
    throw Error("the AWS profile '" + profile + "' has no credentials with which to assume its role",
                "check its source_profile or credential_source");
  }
  if (const auto token_file = variable_or_key("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file")) {
    const auto role = variable_or_key("AWS_ROLE_ARN", "role_arn");
    if (!role) throw Error("a web identity token is set up, but no role", "set AWS_ROLE_ARN");
    const std::string token(trim(read_file(*token_file)));
    add_secret(token);
    return assume_role(
        settings,
        {{"Action", "AssumeRoleWithWebIdentity"},
         {"RoleArn", *role},
         {"WebIdentityToken", token},
         {"RoleSessionName", variable_or_key("AWS_ROLE_SESSION_NAME", "role_session_name").value_or("wheelyard")}},
        std::nullopt);
  }
  if (key("aws_access_key_id") && key("aws_secret_access_key")) {
    return AwsCredentials{*key("aws_access_key_id"), *key("aws_secret_access_key"),
                          key("aws_session_token").value_or("")};
  }
  if (const auto command = key("credential_process")) {
    return credentials_from_json(run_checked({.argv = {"sh", "-c", *command}}),
                                 "the credential_process of profile " + profile);
  }
  if (key("sso_session") || key("sso_start_url")) {
    throw Error("the AWS profile '" + profile + "' uses single sign-on, which only AWS's own tools can do",
                "first run: eval \"$(aws configure export-credentials --format env)\"");
  }
  return std::nullopt;
}

}  // namespace

std::optional<AwsCredentials> find_aws_credentials(const AwsSettings& settings) {
  MaybeCredentials found = from_variables();
  if (!found) found = from_profile(settings, settings.profile());
  if (!found) found = from_container();
  if (!found) found = from_instance(settings);
  if (found) {
    add_secret(found->secret);
    add_secret(found->session_token);
  }
  return found;
}

}  // namespace wheelyard::store
