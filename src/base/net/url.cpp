#include "base/net/url.hpp"

#include <curl/curl.h>

#include <charconv>
#include <memory>

#include "base/error.hpp"
#include "base/os/platform.hpp"
#include "base/text/text.hpp"

namespace wheelyard {
namespace {

// Each text after the first is relative to those before it.
Url parse_url_chain(const Strings& texts) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> handle(curl_url(), curl_url_cleanup);
  const auto invalid = [&](std::string_view why) {
    return Error("invalid URL '" + redact_url(texts.back()) + "': " + std::string(why));
  };
  for (const std::string& text : texts) {
    if (contains(text, '\0')) throw invalid("it holds a NUL");
    const CURLUcode code = curl_url_set(handle.get(), CURLUPART_URL, replace_all(text, " ", "%20").c_str(), 0);
    if (code != CURLUE_OK) throw invalid(curl_url_strerror(code));
  }
  const auto part = [&](CURLUPart which, std::string_view prefix = {}) {
    char* value = nullptr;
    if (curl_url_get(handle.get(), which, &value, CURLU_NO_DEFAULT_PORT) != CURLUE_OK) return std::string();
    std::string text = std::string(prefix) + value;
    curl_free(value);
    return text;
  };
  Url url{.scheme = part(CURLUPART_SCHEME),
          .credentials = part(CURLUPART_USER) + part(CURLUPART_PASSWORD, ":"),
          .host = to_lower(part(CURLUPART_HOST)) + part(CURLUPART_PORT, ":"),
          .path = part(CURLUPART_PATH),
          .query = part(CURLUPART_QUERY)};
  if (url.scheme != "http" && url.scheme != "https") throw invalid("it must start with http:// or https://");
  return url;
}

}  // namespace

Url Url::parse(std::string_view text) {
  return parse_url_chain({std::string(text)});
}

Url Url::resolve(std::string_view link) const {
  Url target = parse_url_chain({to_string(), std::string(link)});
  if (target.credentials.empty() && target.origin() == origin()) target.credentials = credentials;
  return target;
}

bool Url::is_loopback() const {
  const std::string name = host.substr(0, host.find(':'));
  return name == "localhost" || host.starts_with("[::1]") ||
         (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string::npos);
}

std::string Url::to_string(bool with_credentials) const {
  return scheme + "://" + (with_credentials && !credentials.empty() ? credentials + "@" : "") + host + path +
         (query.empty() ? "" : "?" + query);
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* at = text.data() + i;
    const bool escaped = *at == '%' && i + 2 < text.size() && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
    decoded += escaped ? static_cast<char>(byte) : *at;
    if (escaped) i += 2;
  }
  return decoded;
}

std::string redact_url(std::string_view text) {
  const size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) return std::string(text);
  std::string_view rest = text.substr(scheme_end + 3);
  if (const size_t at = rest.substr(0, rest.find('/')).rfind('@'); at != std::string_view::npos) {
    rest.remove_prefix(at + 1);
  }
  return std::string(text.substr(0, scheme_end + 3)).append(rest.substr(0, rest.find('?')));
}

bool has_scheme(std::string_view text) {
  return text.find("://") != std::string_view::npos;
}

bool is_web_url(std::string_view text) {
  return text.starts_with("http://") || text.starts_with("https://");
}

fs::path local_path_of(const std::string& location) {
  if (location.starts_with("file://")) {
    const size_t start = std::min(location.find('/', 7), location.size());
    const std::string path = percent_decode(location.substr(start, location.find_first_of("?#", start) - start));
    if (!on_windows) return path;
    const std::string server = location.substr(7, start - 7);
    if (glob_match("?:", server)) return server + path;
    if (!server.empty() && server != "localhost") return "//" + server + path;
    return glob_match("/?:*", path) ? path.substr(1) : path;
  }
  return !has_scheme(location) ? location : "";
}

std::string file_url(const fs::path& path) {
  if (!on_windows) return "file://" + percent_encode(fs::absolute(path).string(), "/");
  const std::string whole = percent_encode(replace_all(fs::absolute(path).string(), "\\", "/"), "/:");
  return (whole.starts_with("//") ? "file:" : "file:///") + whole;
}

std::string file_name_of(const std::string& location) {
  if (!has_scheme(location)) return fs::path(location).filename().string();
  const std::string path = percent_decode(location.substr(0, location.find_first_of("?#")));
  const std::string name = path.substr(path.find_last_of("/\\") + 1);
  return name.empty() || name == "." || name == ".." ? "download" : name;
}

std::string without_credentials(std::string_view text) {
  std::string result(text);
  for (size_t scheme = result.find("://"); scheme != result.npos; scheme = result.find("://", scheme + 3)) {
    const size_t start = scheme + 3;
    const std::string_view authority =
        std::string_view(result).substr(start, result.find_first_of("/ \"'", start) - start);
    const size_t at = authority.rfind('@');
    if (at == authority.npos) continue;
    // A token can stand in the user's place of a web URL; ssh needs its user, which is no secret.
    const std::string before = to_lower(std::string_view(result).substr(0, scheme).substr(scheme < 5 ? 0 : scheme - 5));
    if (before.ends_with("http") || before.ends_with("https")) {
      result.erase(start, at + 1);
    } else if (const size_t colon = authority.find(':'); colon < at) {
      result.erase(start + colon, at - colon);
    }
  }
  return result;
}

}  // namespace wheelyard
