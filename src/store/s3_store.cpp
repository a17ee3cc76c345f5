#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/net/retry.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/parallel.hpp"
#include "base/patch.hpp"
#include "base/text/markup.hpp"
#include "base/text/text.hpp"
#include "base/text/time.hpp"
#include "store/backends.hpp"
#include "store/s3_client.hpp"

namespace wheelyard::store {
namespace {

constexpr uint64_t min_part_size = 16 << 20;
constexpr uint64_t max_parts = 10'000;
constexpr unsigned max_conflicts = 8;
constexpr const char* probe_key = "_wheelyard/probe";
constexpr const char* probe_text = "wheelyard tries conditional writes on this object.\n";

bool is_package_key(std::string_view key) {
  return key.ends_with(".whl") || key.ends_with(".tar.gz") || key.ends_with(".conda") || key.ends_with(".tar.bz2");
}

bool is_refused_by_condition(const http::Response& response) {
  return response.status == 412 || aws_error_in(response).code == "PreconditionFailed";
}

http::Headers headers_for_key(const std::string& key) {
  const char* type = key.ends_with(".html")         ? "text/html; charset=utf-8"
                     : key.ends_with("/index.json") ? "application/vnd.pypi.simple.v1+json"
                     : key.ends_with(".json")       ? "application/json"
                     : key.ends_with(".json.zst")   ? "application/zstd"
                     : key.ends_with(".metadata")   ? "text/plain; charset=utf-8"
                                                    : "application/octet-stream";
  const bool never_changes = is_package_key(key) || key.ends_with(".metadata");
  return {{"Content-Type", type},
          {"Cache-Control", never_changes ? "public, max-age=31536000, immutable" : "no-cache"}};
}

http::Headers condition_headers(const Put& how) {
  if (!how.replaces) return {};
  return {how.replaces->empty() ? http::Headers::value_type("If-None-Match", "*")
                                : http::Headers::value_type("If-Match", *how.replaces)};
}

http::Headers::value_type content_md5_header(const ByteSource& content) {
  return {"Content-MD5", to_base64(digest_of(content, Hasher::Kind::md5))};
}

// S3 reports some failures of a completion with status 200.
bool is_success(const http::Response& response) {
  return response.ok() && aws_error_in(response).code.empty();
}

// Each part costs the server a little, so a large file gets larger parts, as long as every thread still has several.
uint64_t part_size_for(uint64_t size) {
  const uint64_t usual = min_part_size * std::clamp<uint64_t>(size / min_part_size / store_threads / 3, 1, 4);
  return std::max(usual, size / max_parts + 1);
}

void abort_upload(S3Client& client, const std::string& path, const std::string& id) {
  const http::Response response =
      client.send(path, {{"uploadId", id}},
                  {.method = "DELETE", .retries = 1, .timeout = std::chrono::seconds(10), .interruptible = false});
  if (!response.ok() && response.status != 404) throw client.failure("cannot abort an upload to " + path, response);
}

// A part's SHA-256 is not signed, but its Content-MD5 header is. That saves hashing each part twice, and some servers
// verify only Content-MD5.
http::Response send_parts(S3Client& client, const std::string& path, const std::string& id, const ByteSource& content,
                          const Put& how) {
  const uint64_t part_size = part_size_for(content.size());
  std::vector<std::optional<http::Response>> answers((content.size() + part_size - 1) / part_size);
  std::atomic<bool> failed = false;
  parallel_for(answers.size(), store_threads, [&](size_t i) {
    if (failed) return;
    const SliceSource part(content, i * part_size, std::min(part_size, content.size() - i * part_size));
    answers[i] =
        client.send(path, {{"partNumber", std::to_string(i + 1)}, {"uploadId", id}},
                    {.method = "PUT", .headers = {content_md5_header(part)}, .body = &part, .progress = how.progress},
                    "UNSIGNED-PAYLOAD");
    if (!answers[i]->ok()) failed = true;
  });
  for (const auto& answer : answers) {
    if (answer && !answer->ok()) return *answer;
  }
  std::string xml = R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
  for (size_t i = 0; i < answers.size(); ++i) {
    xml += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                       html_escape(answers[i]->header("etag").value_or("")));
  }
  const MemorySource body(xml + "</CompleteMultipartUpload>");
  if (how.before_commit) how.before_commit();
  http::Response response =
      client.send(path, {{"uploadId", id}}, {.method = "POST", .headers = condition_headers(how), .body = &body});
  // S3 sends status 200 before it has joined the parts, so only the body tells whether that succeeded.
  if (is_success(response) && !mentions_any(response.body, {"CompleteMultipartUploadResult"})) {
    response.body =
        "<Error><Code>InternalError</Code><Message>the upload's completion was not confirmed</Message></Error>";
  }
  return response;
}

// A failure to abort is not an error: unfinished uploads cost only storage, and the user may lack the permission.
void try_to_abort(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    console::detail(error.what());
  }
}

// Aborts the unfinished uploads that `wanted` selects, and returns how many. `wanted` gets the key without the prefix,
// and the time at which the upload began.
size_t abort_unfinished(S3Client& client, const std::string& prefix,
                        const std::function<bool(const std::string&, int64_t)>& wanted) {
  size_t aborted = 0;
  for (S3Client::Query query = {{"uploads", ""}, {"prefix", prefix}};;) {
    const http::Response response = client.send("", query, {});
    if (!response.ok()) throw client.failure("cannot list the unfinished uploads to " + prefix, response);
    const XmlElement listing = parse_xml(response.body, "the list of unfinished uploads to " + prefix);
    for (const XmlElement* upload : listing.find_all("Upload")) {
      const std::string path = upload->text_of("Key");
      if (path.starts_with(prefix) &&
          wanted(path.substr(prefix.size()), parse_time(upload->text_of("Initiated")).value_or(0))) {
        abort_upload(client, path, upload->text_of("UploadId"));
        ++aborted;
      }
    }
    const std::string next = listing.text_of("NextUploadIdMarker");
    if (listing.text_of("IsTruncated") != "true" || next == std::exchange(query["upload-id-marker"], next))
      return aborted;
    query["key-marker"] = listing.text_of("NextKeyMarker");
  }
}

// `path` is the whole key, and `headers` are the object's. Returns the last response. If that is a failure, the
// upload has been aborted.
http::Response upload_in_parts(S3Client& client, const std::string& path, const http::Headers& headers,
                               const ByteSource& content, const Put& how) {
  const InterruptScope interrupt_scope;  // so that the upload is aborted after Ctrl-C
  http::Response response = client.send(path, {{"uploads", ""}}, {.method = "POST", .headers = headers});
  if (!response.ok()) return response;
  const std::string id = parse_xml(response.body, "the answer to the upload of " + path).text_of("UploadId");
  if (id.empty()) throw Error("cannot write " + path + ": the server gave the upload no id");
  try {
    response = send_parts(client, path, id, content, how);
  } catch (...) {
    try_to_abort([&] { abort_upload(client, path, id); });
    throw;
  }
  if (!is_success(response)) {
    try_to_abort([&] { abort_upload(client, path, id); });
  } else if (how.replaces) {
    // Now that the key exists, no other conditional upload to it can complete.
    try_to_abort(
        [&] { abort_unfinished(client, path, [](const std::string& rest, int64_t) { return rest.empty(); }); });
  }
  return response;
}

class S3Store final : public HttpStore {
 public:
  S3Store(S3Address address, const StoreOptions& options)
      : address_(std::move(address)), options_(options), client_(address_.bucket, options.endpoint) {}

  std::string locate(const std::string& key) const override {
    std::string text = "s3://" + address_.bucket + "/" + address_.prefix + key;
    if (key.empty()) text.pop_back();
    return text;
  }

  std::vector<ObjectInfo> list(const std::string& folder) override {
    std::vector<ObjectInfo> objects;
    S3Client::Query query = {{"list-type", "2"}, {"prefix", address_.prefix + folder}, {"delimiter", "/"}};
    for (;;) {
      const http::Response response = client_.send("", query, {});
      if (!response.ok()) throw client_.failure("cannot list " + locate(folder), response);
      // If a web server's page were taken for an empty listing, `rebuild` would drop every wheel from the index.
      if (!mentions_any(response.body, {"</ListBucketResult>"})) {
        throw Error("cannot list " + locate(folder) + ": the answer is no listing of a bucket",
                    "the endpoint must be that of the S3 API, not of a website or CDN");
      }
      const XmlElement listing = parse_xml(response.body, "the listing of " + locate(folder));
      for (const XmlElement* item : listing.find_all("Contents")) {
        const std::string key = item->text_of("Key");
        if (!key.starts_with(address_.prefix) || key.ends_with('/')) continue;
        objects.push_back({key.substr(address_.prefix.size()), parse_unsigned(item->text_of("Size")).value_or(0),
                           parse_time(item->text_of("LastModified")).value_or(0)});
      }
      if (listing.text_of("IsTruncated") != "true") return objects;
      const std::string next = listing.text_of("NextContinuationToken");
      if (next.empty() || next == std::exchange(query["continuation-token"], next)) {
        throw Error("the listing of " + locate(folder) + " is cut short, with no way to continue it");
      }
    }
  }

  bool put(const std::string& key, const ByteSource& content, const Put& how) override {
    // Only packages are sent in parts. Pages must use the same kind of request that check_writable has tested.
    const bool in_parts =
        content.size() > 2 * min_part_size && is_package_key(key) && (!how.replaces || supports_conditional_parts());
    for (unsigned conflicts = 0;; ++conflicts) {
      const http::Response response =
          in_parts ? upload_in_parts(client_, address_.prefix + key, object_headers(key, how), content, how)
                   : put_whole(key, content, how);
      if (is_success(response)) return true;
      const std::string code = aws_error_in(response).code;
      if (is_refused_by_condition(response) || (code == "NoSuchKey" && how.replaces)) return false;
      // The upload is gone because it was completed and the reply lost, or because somebody aborted it.
      if (code == "NoSuchUpload" && how.replaces && stat(key)) return false;
      // 409: another conditional write was under way.
      const bool is_temporary = response.status == 409 || response.ok() || code == "NoSuchUpload";
      if (!is_temporary || conflicts == max_conflicts) throw client_.failure("cannot write " + locate(key), response);
      back_off(conflicts, std::chrono::milliseconds(50));
    }
  }

  void remove(const std::string& key) override {
    const http::Response response = client_.send(address_.prefix + key, {}, {.method = "DELETE"});
    if (!response.ok() && response.status != 404) throw client_.failure("cannot remove " + locate(key), response);
  }

  void check_writable() override {
    if (checked_) return;
    // Every wheel index has the first of these files, and every conda channel the second.
    if (options_.acl.empty() && (is_public_by_acl("index.html") || is_public_by_acl("noarch/repodata.json"))) {
      console::detail("anybody may read " + locate("") + " by its ACLs, so what is written gets public-read too");
      options_.acl = "public-read";
    }
    const auto writes = [&](const std::string& replaces) {
      return put_text(probe_key, probe_text, {.replaces = replaces});
    };
    const bool was_absent = writes("");
    if ((was_absent && writes("")) || writes('"' + std::string(32, '0') + '"')) {
      throw Error(
          "the server of " + locate("") + " ignores conditional writes, so two publishers could undo each other's work",
          "use a server that heeds If-Match and If-None-Match, or publish to a folder and copy that");
    }
    checked_ = true;
  }

  size_t abort_uploads(const std::string& folder, int64_t time) override {
    return abort_unfinished(client_, address_.prefix + folder, [&](const std::string& rest, int64_t began) {
      return ((!contains(rest, '/') && is_package_key(rest)) || rest == probe_key) && began <= time;
    });
  }

 private:
  std::optional<http::Response> read(const std::string& key, http::Request request) override {
    http::Response response = client_.send(address_.prefix + key, {}, std::move(request));
    if (response.ok() || response.status == 416) return response;
    if (response.status == 404 && aws_error_in(response).code != "NoSuchBucket") return std::nullopt;
    if (options_.denied_is_missing && aws_error_in(response).code == "AccessDenied" && !client_.has_credentials()) {
      console::detail(locate(key) + " is missing, or cannot be read without credentials");
      return std::nullopt;
    }
    throw client_.failure("cannot read " + locate(key), response);
  }

  // An object that is replaced loses its ACL, so one command without --acl would make a public index private.
  bool is_public_by_acl(const std::string& key) {
    const http::Response response = client_.send(address_.prefix + key, {{"acl", ""}}, {});
    // No such object, a server without ACLs, or a publisher that may not read them.
    if (contains(std::array{400, 403, 404, 405, 501}, response.status)) return false;
    if (!response.ok()) throw client_.failure("cannot read the ACL of " + locate(key), response);
    // A server that ignores "?acl" answers with the object itself.
    if (!mentions_any(response.body, {"</Grant>"})) return false;
    const XmlElement acl = parse_xml(response.body, "the ACL of " + locate(key));
    return std::ranges::any_of(acl.find_all("Grant"), [](const XmlElement* grant) {
      return grant->text_of("URI").ends_with("/global/AllUsers") &&
             contains(Strings{"READ", "FULL_CONTROL"}, grant->text_of("Permission"));
    });
  }

  http::Headers object_headers(const std::string& key, const Put& how) const {
    http::Headers headers = headers_for_key(key);
    if (!options_.acl.empty()) headers.emplace_back("X-Amz-Acl", options_.acl);
    if (!how.sha256.empty()) headers.emplace_back("X-Amz-Meta-Sha256", how.sha256);
    return headers;
  }

  http::Response put_whole(const std::string& key, const ByteSource& content, const Put& how) {
    http::Headers headers = object_headers(key, how);
    append(headers, condition_headers(how));
    headers.push_back(content_md5_header(content));
    if (how.before_commit) how.before_commit();
    return client_.send(address_.prefix + key, {},
                        {.method = "PUT", .headers = headers, .body = &content, .progress = how.progress}, how.sha256);
  }

  // Some servers ignore the condition on a multipart upload, which could then replace a published wheel.
  bool supports_conditional_parts() {
    const std::scoped_lock lock(mutex_);
    if (!supports_conditional_parts_) {
      check_writable();
      const http::Response response =
          upload_in_parts(client_, address_.prefix + probe_key, object_headers(probe_key, {}), MemorySource(probe_text),
                          Put::if_absent());
      // The probe exists, so the write must be refused. Any other failure does not show that conditions work.
      supports_conditional_parts_ = is_refused_by_condition(response);
      if (!*supports_conditional_parts_)
        console::detail("uploads in parts cannot be conditional here, so files go whole");
    }
    return *supports_conditional_parts_;
  }

  const S3Address address_;
  StoreOptions options_;
  S3Client client_;
  std::atomic<bool> checked_ = false;
  std::mutex mutex_;
  std::optional<bool> supports_conditional_parts_;
};

}  // namespace

std::unique_ptr<Store> open_s3_store(const std::string& location, const StoreOptions& options) {
  return std::make_unique<S3Store>(S3Address::parse(location), options);
}

}  // namespace wheelyard::store
