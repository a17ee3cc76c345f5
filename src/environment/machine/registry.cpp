// Asks a registry for the digest of a tag, through the OCI distribution protocol.

#include <fmt/core.h>

#include "base/net/http.hpp"
#include "base/net/url.hpp"
#include "base/text/json.hpp"
#include "environment/machine/engine.hpp"
#include "environment/machine/image_reference.hpp"

namespace wheelyard::environment {
namespace {

// Even a public image needs a token. The challenge says where to get one: Bearer realm="URL",service="NAME",...
std::string anonymous_token(const std::string& challenge, const std::string& repository) {
  const auto field = [&](const std::string& name) {
    const size_t found = challenge.find(name + "=\"");
    if (found == std::string::npos) return std::string();
    const size_t start = found + name.size() + 2;
    return challenge.substr(start, challenge.find('"', start) - start);
  };
  const std::string url = fmt::format("{}?service={}&scope={}", field("realm"), percent_encode(field("service")),
                                      percent_encode("repository:" + repository + ":pull"));
  return decode_json(http::send({.url = url, .retries = 1}).body, "the registry's token",
                     [](const Json& answer) { return answer.value("token", answer.value("access_token", "")); });
}

}  // namespace

std::optional<std::string> pin_from_registry(const std::string& name) {
  const ImageReference reference = ImageReference::parse(name);
  if (!reference.digest.empty()) return name;
  if (reference.registry == "localhost") return std::nullopt;
  try {
    const std::string host = reference.registry == "docker.io" ? "registry-1.docker.io" : reference.registry;
    // As in docker, a registry on this machine needs no TLS.
    const char* scheme = Url::parse("https://" + host).is_loopback() ? "http" : "https";
    http::Request request{
        .method = "HEAD",  // which registries do not count as a pull
        .url = fmt::format("{}://{}/v2/{}/manifests/{}", scheme, host, reference.repository,
                           reference.tag.empty() ? "latest" : reference.tag),
        .headers = {{"Accept",
                     "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
                     "application/vnd.docker.distribution.manifest.list.v2+json, "
                     "application/vnd.docker.distribution.manifest.v2+json"}},
        .retries = 1,
        .timeout = std::chrono::seconds(30)};
    http::Response response = http::send(request);
    if (const auto challenge = response.header("www-authenticate"); challenge && challenge->starts_with("Bearer")) {
      request.headers.emplace_back("Authorization", "Bearer " + anonymous_token(*challenge, reference.repository));
      response = http::send(request);
    }
    const auto digest = response.header("docker-content-digest");
    return response.ok() && digest ? std::optional(reference.written + "@" + *digest) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace wheelyard::environment
