#pragma once

// HTTP and HTTPS. Certificates are always verified, against SSL_CERT_FILE and SSL_CERT_DIR where those are set. The
// usual proxy variables apply. Connections are reused, and every function is safe to call from any thread.

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/io/file.hpp"

namespace wheelyard::http {

using Headers = std::vector<std::pair<std::string, std::string>>;
using Sink = std::function<void(std::string_view)>;

// A multipart/form-data body: the fields, then one file.
struct Form {
  Headers fields;
  std::string file_field;
  std::string file_name;
};

struct Request {
  std::string method = "GET";
  std::string url;  // a user and password in it become Basic authentication
  // Only GET and HEAD follow redirects. After one to another origin, only Accept and Range are sent.
  Headers headers;
  const ByteSource* body = nullptr;
  const Form* form = nullptr;  // if set, `body` is the content of its file
  // Replaces `headers` at each attempt, for signatures that include the time.
  std::function<Headers()> sign;
  // Takes a successful response's body in place of Response::body. It is called anew for each attempt.
  std::function<Sink()> open_sink;
  // Called with counts of bytes sent, or received if there is no body. A retry does not count them again.
  std::function<void(uint64_t)> progress;
  // How often to try again after a broken connection or a 408, 429, 500, 502, 503 or 504. The default is
  // WHEELYARD_HTTP_RETRIES, or else 6.
  std::optional<unsigned> retries;
  std::chrono::seconds timeout{0};  // for one attempt; without one, only a stalled transfer is given up
  bool follow_redirects = true;
  bool accept_compressed = false;
  bool use_proxy = true;
  bool interruptible = true;  // false for cleaning up after Ctrl-C
  std::string ca_file;        // in place of SSL_CERT_FILE
};

struct Response {
  int status = 0;
  std::string reason;  // the rest of the status line
  Headers headers;     // names in lower case
  std::string body;
  std::string url;  // after redirects, without credentials

  bool ok() const { return status >= 200 && status < 300; }
  std::optional<std::string> header(std::string_view lower_case_name) const;
  // "<action>: <url> answered 403 Forbidden: <start of the body>"
  Error failure(std::string_view action, std::string hint = {}) const;
};

// Returns the last response, whatever its status. Throws if there was none.
Response send(const Request& request);

// Returns the SHA-256 in hex. The file appears only if it is complete. Throws unless the status is 2xx.
std::string download(Request request, const fs::path& target);

}  // namespace wheelyard::http
