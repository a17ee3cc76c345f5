// Asks a registry about manifests, through the OCI distribution protocol.

#include "environment/machine/registry.hpp"

#include <fmt/core.h>

#include <vector>

#include "base/io/log.hpp"
#include "base/net/http.hpp"
#include "base/net/url.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "environment/machine/engine.hpp"
#include "environment/machine/image_reference.hpp"

namespace wheelyard::environment {
namespace {

// Where `podman login` and `docker login` write, in the order in which podman reads.
std::vector<fs::path> login_files() {
  std::vector<fs::path> files;
  const fs::path home = get_env("HOME").value_or("/");
  if (const auto file = get_env("REGISTRY_AUTH_FILE")) files.emplace_back(*file);
  if (const auto folder = get_env("XDG_RUNTIME_DIR")) files.push_back(fs::path(*folder) / "containers/auth.json");
  files.push_back(fs::path(get_env("XDG_CONFIG_HOME").value_or((home / ".config").string())) / "containers/auth.json");
  files.push_back(fs::path(get_env("DOCKER_CONFIG").value_or((home / ".docker").string())) / "config.json");
  return files;
}

std::string login_from_helper(const std::string& helper, const std::string& server) {
  const auto program = find_program("docker-credential-" + helper);
  if (!program) return {};
  const Json answer = json_or_null(
      run_process({.argv = {program->string(), "get"}, .input = server, .time_limit = std::chrono::minutes(1)}).out);
  const std::string secret = text_field(answer, "Secret");
  return secret.empty() ? "" : to_base64(text_field(answer, "Username") + ":" + secret);
}

// "user:password" in Base64; empty if the engines have no login for the registry.
std::string engine_login(const std::string& registry) {
  const std::string server = registry == "docker.io" ? "https://index.docker.io/v1/" : registry;
  for (const fs::path& file : login_files()) {
    const Json config = json_or_null(try_read_file(file).value_or(""));
    if (!config.is_object()) continue;
    std::string helper = text_field(config.value("credHelpers", Json()), server.c_str());
    if (helper.empty()) helper = text_field(config, "credsStore");
    std::string login = helper.empty() ? "" : login_from_helper(helper, server);
    const Json stored = config.value("auths", Json());
    for (const std::string& key : {registry, server, "https://" + registry}) {
      if (login.empty() && stored.contains(key)) login = text_field(stored.at(key), "auth");
    }
    if (login.empty()) continue;
    add_secret(login);
    return login;
  }
  return {};
}

// Even a public image needs a token. The challenge says where to get one: Bearer realm="URL",service="NAME",...
std::string registry_token(const std::string& challenge, const std::string& repository, const std::string& login) {
  const auto field = [&](const std::string& name) {
    const size_t found = challenge.find(name + "=\"");
    if (found == std::string::npos) return std::string();
    const size_t start = found + name.size() + 2;
    return challenge.substr(start, challenge.find('"', start) - start);
  };
  http::Request request{.url = fmt::format("{}?service={}&scope={}", field("realm"), percent_encode(field("service")),
                                           percent_encode("repository:" + repository + ":pull")),
                        .retries = 1};
  if (const Url realm = Url::parse(request.url); !login.empty() && (realm.scheme == "https" || realm.is_loopback()))
    request.headers.emplace_back("Authorization", "Basic " + login);
  const Json answer = json_or_null(http::send(request).body);
  const std::string token = text_field(answer, "token");
  return token.empty() ? text_field(answer, "access_token") : token;
}

// Asks without a login first, so that a public image needs no helper, and a stale login does no harm. Returns nothing
// if the registry does not give it.
std::optional<http::Response> ask_for_manifest(const ImageReference& image, const std::string& method) try {
  if (image.registry == "localhost") return std::nullopt;
  const std::string host = image.registry == "docker.io" ? "registry-1.docker.io" : image.registry;
  // As in docker, a registry on this machine needs no TLS.
  const char* scheme = Url::parse("https://" + host).is_loopback() ? "http" : "https";
  const std::string tag = image.tag.empty() ? "latest" : image.tag;
  const auto send = [&](const std::string& authorization) {
    http::Request request{
        .method = method,
        .url = fmt::format("{}://{}/v2/{}/manifests/{}", scheme, host, image.repository,
                           image.digest.empty() ? tag : image.digest),
        .headers = {{"Accept",
                     "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
                     "application/vnd.docker.distribution.manifest.list.v2+json, "
                     "application/vnd.docker.distribution.manifest.v2+json"}},
        .retries = 1,
        .timeout = std::chrono::seconds(30)};
    if (!authorization.empty()) request.headers.emplace_back("Authorization", authorization);
    return http::send(request);
  };
  http::Response response = send({});
  const std::string challenge = response.header("www-authenticate").value_or("");
  const bool wants_token = challenge.starts_with("Bearer");
  if (wants_token) response = send("Bearer " + registry_token(challenge, image.repository, {}));
  if (const std::string login = response.ok() || challenge.empty() ? "" : engine_login(image.registry); !login.empty())
    response = send(wants_token ? "Bearer " + registry_token(challenge, image.repository, login) : "Basic " + login);
  return response.ok() ? std::optional(response) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

std::optional<std::string> pin_from_registry(const std::string& name) {
  const ImageReference reference = ImageReference::parse(name);
  if (!reference.digest.empty()) return name;
  // Registries do not count HEAD as a pull.
  const auto response = ask_for_manifest(reference, "HEAD");
  const auto digest = response ? response->header("docker-content-digest") : std::nullopt;
  return digest ? std::optional(reference.written + "@" + *digest) : std::nullopt;
}

std::optional<std::string> pin_for_architecture(const std::string& name, const std::string& arch) {
  const ImageReference reference = ImageReference::parse(name);
  const auto response = ask_for_manifest(reference, "GET");
  const Json index = response ? json_or_null(response->body) : Json();
  if (!index.is_object()) return std::nullopt;
  const Strings wanted = split(engine_platform(arch), '/');
  for (const Json& manifest : index.value("manifests", Json::array())) {
    const Json platform = manifest.is_object() ? manifest.value("platform", Json()) : Json();
    const std::string variant = text_field(platform, "variant");
    if (text_field(platform, "os") == wanted[0] && text_field(platform, "architecture") == wanted[1] &&
        (wanted.size() < 3 || variant.empty() || variant == wanted[2])) {
      return reference.written + "@" + text_field(manifest, "digest");
    }
  }
  return std::nullopt;
}

}  // namespace wheelyard::environment
