#pragma once

// Parsing URLs, converting between file: URLs and paths, and hiding the credentials in URLs.

#include <string>
#include <string_view>

#include "base/io/file.hpp"

namespace wheelyard {

// An http or https URL. Parts keep their percent-encoding.
struct Url {
  std::string scheme;
  std::string credentials;  // "user:password", or empty
  std::string host;         // with the port, unless that is the scheme's default
  std::string path;         // starts with "/"
  std::string query;        // without the "?"

  static Url parse(std::string_view text);
  // Where a link on this page leads. The credentials are kept only if the origin is the same.
  Url resolve(std::string_view link) const;

  std::string origin() const { return scheme + "://" + host; }
  bool is_loopback() const;
  // The URL to request. It never has a fragment.
  std::string to_string(bool with_credentials = false) const;
};

std::string percent_decode(std::string_view text);
// Any text that may be a URL, without its credentials and query, which may hold secrets.
std::string redact_url(std::string_view text);

// Whether the text has "://", and so is not a path or a requirement.
bool has_scheme(std::string_view text);
// Whether it starts with http:// or https://.
bool is_web_url(std::string_view text);

// The path that a plain path or a file: URL names; empty for any other URL.
fs::path local_path_of(const std::string& location);
std::string file_url(const fs::path& path);
// The last part of a URL's path, decoded.
std::string file_name_of(const std::string& location);
// The text without the user and password of any http or https URL in it, and without the password of other URLs.
std::string without_credentials(std::string_view text);

}  // namespace wheelyard
