#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/io/console.hpp"
#include "base/net/retry.hpp"
#include "base/text/markup.hpp"
#include "base/text/text.hpp"
#include "base/text/time.hpp"
#include "store/aws_error.hpp"
#include "store/backends.hpp"
#include "store/s3_multipart.hpp"

namespace wheelyard::store {
namespace {

constexpr unsigned max_conflicts = 8;
constexpr const char* probe_key = "_wheelyard/probe";
constexpr const char* probe_text = "wheelyard tries conditional writes on this object.\n";

bool is_package_key(std::string_view key) {
  return key.ends_with(".whl") || key.ends_with(".conda") || key.ends_with(".tar.bz2");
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

class S3Store final : public HttpStore {
 public:
  S3Store(S3Address address, const StoreOptions& options)
      : address_(std::move(address)),
        acl_(options.acl),
        denied_is_missing_(options.denied_is_missing),
        client_(address_.bucket, options.endpoint) {}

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
    if (acl_.empty() && (is_public_by_acl("index.html") || is_public_by_acl("noarch/repodata.json"))) {
      console::detail("anybody may read " + locate("") + " by its ACLs, so what is written gets public-read too");
      acl_ = "public-read";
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
    if (denied_is_missing_ && aws_error_in(response).code == "AccessDenied" && !client_.has_credentials()) {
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
    if (!acl_.empty()) headers.emplace_back("X-Amz-Acl", acl_);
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
  std::string acl_;
  const bool denied_is_missing_;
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
