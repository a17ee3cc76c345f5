#include "base/net/http.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <mutex>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/io/log.hpp"
#include "base/net/retry.hpp"
#include "base/net/url.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "base/text/markup.hpp"
#include "base/text/text.hpp"
#include "base/version.hpp"

namespace wheelyard::http {
namespace {

constexpr size_t max_body_size = size_t{512} << 20;
constexpr int max_redirects = 10;
constexpr long transfer_buffer_size = 256 << 10;

using Handle = std::unique_ptr<CURL, void (*)(CURL*)>;

// A handle owns its open connections, so keeping idle ones saves a TLS handshake per request.
class HandlePool {
 public:
  HandlePool() { curl_global_init(CURL_GLOBAL_DEFAULT); }

  Handle take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    if (!handle) throw Error("cannot start libcurl");
    return handle;
  }

  void give_back(Handle handle) {
    curl_easy_reset(handle.get());
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(handle));
  }

 private:
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

HandlePool& handle_pool() {
  // Never destroyed: at exit, OpenSSL may already be gone.
  static auto* const pool = new HandlePool;
  return *pool;
}

struct CaLocations {
  std::string file;
  std::string folder;
};

// libcurl has the path of the CA certificates compiled in. In the release wheel that path does not exist, so the paths
// that distributions use are tried. Both are empty if libcurl's default works.
CaLocations system_ca_locations() {
  std::error_code ignored;
  const char* built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
  if (built_in == nullptr || fs::exists(built_in, ignored)) return {};
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Arch, Gentoo
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, Red Hat
                           "/etc/pki/tls/certs/ca-bundle.crt",                   // Amazon Linux, openEuler
                           "/etc/ssl/ca-bundle.pem",                             // SUSE
                           "/etc/ssl/cert.pem"}) {                               // Alpine, macOS
    if (fs::is_regular_file(file, ignored)) return {.file = file};
  }
  // With a folder but no file, libcurl still opens its default file and fails. So it also gets a file from the folder.
  CaLocations hashed{.folder = "/etc/ssl/certs"};
  for (const fs::directory_entry& entry : fs::directory_iterator(hashed.folder, ignored)) {
    if (entry.path().extension() == ".0" && entry.is_regular_file(ignored)) hashed.file = entry.path().string();
  }
  return hashed;
}

void configure_certificates(CURL* curl, const std::string& requested_file) {
  static const CaLocations usual = system_ca_locations();
  const std::string file = requested_file.empty() ? get_env("SSL_CERT_FILE").value_or(usual.file) : requested_file;
  const std::string folder = get_env("SSL_CERT_DIR").value_or(file == usual.file ? usual.folder : "");
  for (const CURLoption option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO}) {
    if (!file.empty()) curl_easy_setopt(curl, option, file.c_str());
  }
  for (const CURLoption option : {CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH}) {
    if (!folder.empty()) curl_easy_setopt(curl, option, folder.c_str());
  }
}

// One request and its response.
class Exchange {
 public:
  Exchange(const Request& request, uint64_t& reported) : request_(request), reported_(reported) {}

  CURLcode perform(const Url& url, const Headers& headers) {
    Handle handle = handle_pool().take();
    CURL* curl = handle.get();
    const auto header_list = make_header_list(headers);
    response.url = url.to_string();
    curl_easy_setopt(curl, CURLOPT_URL, response.url.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, header_list.get());
    configure_connection(curl);
    configure_transfer(curl);
    const CURLcode code = curl_easy_perform(curl);
    handle_pool().give_back(std::move(handle));
    if (failure_) std::rethrow_exception(failure_);
    if (code == CURLE_ABORTED_BY_CALLBACK) check_interrupt();
    if (code == CURLE_OK && uses_sink() && !sink_) request_.open_sink();
    return code;
  }

  Response response;
  std::array<char, CURL_ERROR_SIZE> message{};

 private:
  static std::unique_ptr<curl_slist, void (*)(curl_slist*)> make_header_list(const Headers& headers) {
    // Waiting for "100 Continue" costs a round trip per upload.
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
    for (const auto& [name, value] : headers) {
      const std::string line = name + ": " + value;
      if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
        throw Error("the value of the HTTP header " + name + " has a line break",
                    "if it comes from a variable, check that for a trailing newline");
      }
      if (curl_slist_append(list.get(), line.c_str()) == nullptr) throw std::bad_alloc();
    }
    return list;
  }

  void configure_connection(CURL* curl) {
    curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("wheelyard/{}", program_version()).c_str());
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message.data());
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, static_cast<long>(request_.timeout.count()));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 300L);
    if (request_.interruptible) {
      const curl_xferinfo_callback stop = [](void*, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
        return interrupted() ? 1 : 0;
      };
      curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop);
      curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    }
    if (!request_.use_proxy) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    configure_certificates(curl, request_.ca_file);
  }

  void configure_transfer(CURL* curl) {
    if (request_.method == "HEAD") {
      curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (request_.method != "GET") {
      curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    }
    if (request_.form != nullptr) {
      configure_form(curl, *request_.form);
    } else if (request_.body != nullptr || request_.method == "PUT" || request_.method == "POST") {
      curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
      curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(body_size()));
      curl_easy_setopt(curl, CURLOPT_READFUNCTION, &callback<&Exchange::read_body>);
      curl_easy_setopt(curl, CURLOPT_READDATA, this);
    }
    if (body_size() > transfer_buffer_size) curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, transfer_buffer_size);
    if (request_.accept_compressed) curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    if (request_.open_sink) curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, transfer_buffer_size);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &callback<&Exchange::take_header>);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, this);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &callback<&Exchange::take_body>);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
  }

  void configure_form(CURL* curl, const Form& form) {
    const auto check = [](CURLcode code) {
      if (code != CURLE_OK) throw Error(fmt::format("cannot make the form to upload: {}", curl_easy_strerror(code)));
    };
    const auto add_part = [&](const std::string& name) {
      curl_mimepart* part = curl_mime_addpart(mime_.get());
      check(curl_mime_name(part, name.c_str()));
      return part;
    };
    mime_.reset(curl_mime_init(curl));
    for (const auto& [name, value] : form.fields) check(curl_mime_data(add_part(name), value.data(), value.size()));
    curl_mimepart* file = add_part(form.file_field);
    check(curl_mime_filename(file, form.file_name.c_str()));
    check(curl_mime_type(file, "application/octet-stream"));
    check(curl_mime_data_cb(file, static_cast<curl_off_t>(body_size()), &callback<&Exchange::read_body>, nullptr,
                            nullptr, this));
    check(curl_easy_setopt(curl, CURLOPT_MIMEPOST, mime_.get()));
  }

  // No exception may pass through libcurl. It is saved for later, and the return value aborts the transfer.
  template <size_t (Exchange::*Method)(std::span<char>)>
  static size_t callback(char* data, size_t size, size_t count, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      return (exchange.*Method)({data, size * count});
    } catch (...) {
      exchange.failure_ = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  size_t read_body(std::span<char> out) {
    out = out.first(std::min<uint64_t>(out.size(), body_size() - transferred_));
    if (!out.empty()) request_.body->read_into(transferred_, out);
    report_progress(out.size());
    return out.size();
  }

  size_t take_header(std::span<char> data) {
    const std::string_view line = trim({data.data(), data.size()});
    if (const size_t space = line.find(' '); line.starts_with("HTTP/") && space != std::string_view::npos) {
      const std::string_view status = line.substr(space + 1, 3);
      response.status = static_cast<int>(parse_unsigned(status).value_or(0));
      response.reason = trim(line.substr(space + 1 + status.size()));
      response.headers.clear();
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      response.headers.emplace_back(to_lower(line.substr(0, colon)), trim(line.substr(colon + 1)));
    }
    return data.size();
  }

  size_t take_body(std::span<char> data) {
    if (uses_sink()) {
      if (!sink_) sink_ = request_.open_sink();
      sink_({data.data(), data.size()});
    } else if (response.body.size() > max_body_size) {
      throw Error(
          fmt::format("the answer of {} is larger than {}", redact_url(response.url), human_size(max_body_size)));
    } else {
      response.body.append(data.data(), data.size());
    }
    if (request_.body == nullptr && response.ok()) report_progress(data.size());
    return data.size();
  }

  void report_progress(uint64_t bytes) {
    transferred_ += bytes;
    if (request_.progress && transferred_ > reported_)
      request_.progress(transferred_ - std::exchange(reported_, transferred_));
  }
  uint64_t body_size() const { return request_.body == nullptr ? 0 : request_.body->size(); }
  bool uses_sink() const { return request_.open_sink && response.ok(); }

  const Request& request_;
  uint64_t& reported_;
  uint64_t transferred_ = 0;
  Sink sink_;
  std::unique_ptr<curl_mime, void (*)(curl_mime*)> mime_{nullptr, curl_mime_free};
  std::exception_ptr failure_;
};

bool is_transient(CURLcode code) {
  // The last one arises when a reused connection turns out to be dead after some of the body was sent.
  constexpr std::array codes = {CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT,   CURLE_OPERATION_TIMEDOUT,
                                CURLE_PARTIAL_FILE,         CURLE_GOT_NOTHING,       CURLE_SEND_ERROR,
                                CURLE_RECV_ERROR,           CURLE_SSL_CONNECT_ERROR, CURLE_SEND_FAIL_REWIND};
  return contains(codes, code);
}

unsigned default_retries() {
  const auto text = get_env("WHEELYARD_HTTP_RETRIES");
  const auto number = text ? parse_unsigned(*text) : 6;
  if (!number || *number > 100) throw UsageError("WHEELYARD_HTTP_RETRIES must be a number from 0 to 100");
  return static_cast<unsigned>(*number);
}

Response send_with_retries(const Request& request, const Url& url, bool same_origin) {
  const unsigned retries = request.retries ? *request.retries : default_retries();
  uint64_t reported = 0;
  for (unsigned retry = 0;; ++retry) {
    Headers headers = request.sign ? request.sign() : request.headers;
    if (!same_origin) std::erase_if(headers, [](const auto& h) { return h.first != "Accept" && h.first != "Range"; });
    if (!url.credentials.empty()) {
      const std::string pair = percent_decode(url.credentials) + (contains(url.credentials, ':') ? "" : ":");
      headers.emplace_back("Authorization", "Basic " + to_base64(pair));
    }
    Exchange exchange(request, reported);
    const CURLcode code = exchange.perform(url, headers);
    Response& response = exchange.response;
    // A server may refuse an upload and hang up before it has all of the body.
    const bool answered = code == CURLE_OK || (response.status >= 400 && is_transient(code));
    const bool transient =
        answered ? contains(std::array{408, 429, 500, 502, 503, 504}, response.status) : is_transient(code);
    if (answered && (!transient || retry == retries)) return std::move(response);

    const std::string cause = answered                   ? fmt::format("{} {}", response.status, response.reason)
                              : exchange.message[0] != 0 ? exchange.message.data()
                                                         : curl_easy_strerror(code);
    const std::string what = fmt::format("{} {} failed: {}", request.method, redact_url(response.url), cause);
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
      throw Error(what, "install ca-certificates; if the server has its own authority, name its file in SSL_CERT_FILE");
    }
    if (code == CURLE_SSL_CACERT_BADFILE)
      throw Error(what, "install ca-certificates, or name a file of PEM certificates in SSL_CERT_FILE");
    if (!transient || retry == retries) {
      throw Error(retry == 0 ? what : fmt::format("{} ({} attempts)", what, retry + 1),
                  "check the address and the network");
    }
    console::detail(what + "; retrying");
    if (const auto seconds = parse_unsigned(response.header("retry-after").value_or(""))) {
      interruptible_sleep(std::chrono::seconds(std::min<uint64_t>(*seconds, 60)));
    } else {
      back_off(retry);
    }
  }
}

// What the body of a refusal says: a page's title, the `message` of a JSON object with its `errors`, or else all of it.
std::string explanation_in(const Response& response) {
  if (response.header("content-type").value_or("").starts_with("text/html")) return html_title(response.body);
  const Json answer = json_or_null(response.body);
  Strings parts = {text_field(answer, "message")};
  if (parts[0].empty()) return response.body;
  for (const Json& error : answer.value("errors", Json::array())) {
    const std::string description = text_field(error, "description");
    parts.push_back(description.empty() ? dump_json(error, -1) : description);
  }
  return join(parts, ": ");
}

std::string as_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  Strings words = split(text, ' ');
  std::erase(words, "");
  return join(words, " ");
}

}  // namespace

std::optional<std::string> Response::header(std::string_view lower_case_name) const {
  for (const auto& [name, value] : headers) {
    if (name == lower_case_name) return value;
  }
  return std::nullopt;
}

Error Response::failure(std::string_view action, std::string hint) const {
  constexpr size_t longest_explanation = 600;
  std::string text = as_one_line(fmt::format("{} {}", status, reason));
  const std::string explanation = as_one_line(mask_secrets(explanation_in(*this)).substr(0, longest_explanation));
  if (text.find(explanation) == std::string::npos) text += ": " + explanation;
  return Error(fmt::format("{}: {} answered {}", action, redact_url(url), text), std::move(hint));
}

Response send(const Request& request) {
  Url url = Url::parse(request.url);
  const bool follows = request.follow_redirects && (request.method == "GET" || request.method == "HEAD");
  bool same_origin = true;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    Response response = send_with_retries(request, url, same_origin);
    const auto location = response.header("location");
    if (!follows || !location || !contains(std::array{301, 302, 303, 307, 308}, response.status)) return response;
    const Url next = url.resolve(*location);
    if (url.scheme == "https" && next.scheme != "https") {
      throw Error(fmt::format("{} redirects to {}, which is not encrypted", redact_url(response.url), next.origin()));
    }
    same_origin &= next.origin() == url.origin();
    url = next;
  }
  throw Error(fmt::format("{} redirects more than {} times", redact_url(request.url), max_redirects));
}

std::string download(Request request, const fs::path& target) {
  std::optional<AtomicFile> file;
  Hasher hasher;
  request.open_sink = [&]() -> Sink {
    file.emplace(target);
    hasher = Hasher();
    return [&](std::string_view piece) {
      file->append(piece);
      hasher.update(piece);
    };
  };
  const Response response = send(request);
  if (!response.ok()) throw response.failure("cannot download " + target.filename().string());
  file->commit();
  return to_hex(hasher.finish());
}

}  // namespace wheelyard::http
