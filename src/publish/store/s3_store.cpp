#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/console.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/patch.hpp"
#include "base/text.hpp"
#include "publish/layout.hpp"
#include "publish/store/backends.hpp"
#include "publish/store/s3_client.hpp"
#include "publish/store/s3_text.hpp"

namespace wheelyard::publish {
namespace {

constexpr uint64_t smallest_part = 16 << 20;
constexpr uint64_t most_parts = 10'000;
constexpr unsigned most_conflicts = 8;

http::Headers headers_for_key(const std::string& key) {
  const auto headers = [](const char* type, bool changes) -> http::Headers {
    return {{"Content-Type", type}, {"Cache-Control", changes ? "no-cache" : "public, max-age=31536000, immutable"}};
  };
  if (key.ends_with(".html")) return headers("text/html; charset=utf-8", true);
  if (key.ends_with("/index.json")) return headers("application/vnd.pypi.simple.v1+json", true);
  if (key.ends_with(".json")) return headers("application/json", true);
  if (key.ends_with(".json.zst")) return headers("application/zstd", true);
  if (key.ends_with(".metadata")) return headers("text/plain; charset=utf-8", false);
  return headers("application/octet-stream", false);
}

http::Headers condition_of(const Put& how) {
  if (!how.replaces) return {};
  return {how.replaces->empty() ? http::Headers::value_type("If-None-Match", "*")
                                : http::Headers::value_type("If-Match", *how.replaces)};
}

class S3Store final : public HttpStore {
 public:
  S3Store(S3Address address, const StoreOptions& options)
      : address_(std::move(address)), acl_(options.acl), client_(address_.bucket, options.endpoint) {}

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
      for (const std::string_view item : xml_elements(response.body, "Contents")) {
        const std::string key = xml_text(item, "Key");
        if (!key.starts_with(address_.prefix) || key.ends_with('/')) continue;
        objects.push_back({key.substr(address_.prefix.size()), parse_unsigned(xml_text(item, "Size")).value_or(0),
                           parse_time(xml_text(item, "LastModified")).value_or(0)});
      }
      if (xml_text(response.body, "IsTruncated") != "true") return objects;
      const std::string next = xml_text(response.body, "NextContinuationToken");
      if (next.empty() || next == std::exchange(query["continuation-token"], next)) {
        throw Error("the listing of " + locate(folder) + " is cut short, with no way to continue it");
      }
    }
  }

  bool put(const std::string& key, const ByteSource& content, const Put& how) override {
    // Only packages go in parts: a page must be replaced by the very kind of request that check_writable tries.
    const bool in_parts = content.size() > 2 * smallest_part && !how.sha256.empty();
    for (unsigned conflicts = 0;; ++conflicts) {
      const http::Response response = in_parts ? put_in_parts(key, content, how) : put_whole(key, content, how);
      const std::string code = xml_text(response.body, "Code");
      if (response.ok() && code.empty()) return true;
      if (response.status == 412 || code == "PreconditionFailed" || (code == "NoSuchKey" && how.replaces)) return false;
      // The upload is gone because it was completed and the reply lost, or because somebody tidied it away.
      if (code == "NoSuchUpload" && how.replaces && stat(key)) return false;
      // 409: another conditional write was under way. S3 also reports some failures of a completion with status 200.
      const bool may_pass =
          response.status == 409 || response.ok() || code == "NoSuchUpload" || code == "RequestTimeout";
      if (!may_pass || conflicts == most_conflicts) throw client_.failure("cannot write " + locate(key), response);
      http::back_off(conflicts, std::chrono::milliseconds(50));
    }
  }

  void remove(const std::string& key) override {
    const http::Response response = client_.send(address_.prefix + key, {}, {.method = "DELETE"});
    if (!response.ok() && response.status != 404) throw client_.failure("cannot remove " + locate(key), response);
  }

  void check_writable() override {
    if (checked_) return;
    const auto writes = [&](const std::string& replaces) {
      return put_text(layout::probe, "wheelyard tries conditional writes on this object.\n", {.replaces = replaces});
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
    return abort_matching(address_.prefix + folder, [&](const std::string& rest, int64_t began) {
      return !contains(rest, '/') &&
             (rest.ends_with(".whl") || rest.ends_with(".conda") || rest.ends_with(".tar.bz2")) && began <= time;
    });
  }

 private:
  std::optional<http::Response> read(const std::string& key, http::Request request) override {
    http::Response response = client_.send(address_.prefix + key, {}, std::move(request));
    if (response.ok() || response.status == 416) return response;
    if (response.status == 404 && xml_text(response.body, "Code") != "NoSuchBucket") return std::nullopt;
    throw client_.failure("cannot read " + locate(key), response);
  }

  http::Headers object_headers(const std::string& key, const Put& how) const {
    http::Headers headers = headers_for_key(key);
    if (!acl_.empty()) headers.emplace_back("X-Amz-Acl", acl_);
    if (!how.sha256.empty()) headers.emplace_back("X-Amz-Meta-Sha256", how.sha256);
    return headers;
  }

  http::Response put_whole(const std::string& key, const ByteSource& content, const Put& how) {
    http::Headers headers = object_headers(key, how);
    for (auto& condition : condition_of(how)) headers.push_back(std::move(condition));
    return client_.send(address_.prefix + key, {},
                        {.method = "PUT", .headers = headers, .body = &content, .progress = how.progress}, how.sha256);
  }

  // Returns the response that ended it, for better or worse.
  http::Response put_in_parts(const std::string& key, const ByteSource& content, const Put& how) {
    const InterruptScope so_that_parts_are_freed;
    const std::string path = address_.prefix + key;
    http::Response response =
        client_.send(path, {{"uploads", ""}}, {.method = "POST", .headers = object_headers(key, how)});
    if (!response.ok()) return response;
    const std::string id = xml_text(response.body, "UploadId");
    if (id.empty()) throw Error("cannot write " + locate(key) + ": the server gave the upload no id");
    try {
      response = send_parts(path, id, content, how);
    } catch (const Error&) {
      tidy([&] { abort(path, id); });
      throw;
    }
    if (!response.ok() || !xml_text(response.body, "Code").empty()) {
      tidy([&] { abort(path, id); });
    } else {
      // Now that the key is taken, no other upload to it can ever complete.
      tidy([&] { abort_matching(path, [](const std::string& rest, int64_t) { return rest.empty(); }); });
    }
    return response;
  }

  http::Response send_parts(const std::string& path, const std::string& id, const ByteSource& content, const Put& how) {
    const uint64_t part_size = std::max(smallest_part, content.size() / most_parts + 1);
    std::vector<std::optional<http::Response>> parts((content.size() + part_size - 1) / part_size);
    const std::shared_ptr<const ByteSource> unowned(&content, [](const ByteSource*) {});
    std::atomic<bool> failed = false;
    parallel_for(parts.size(), store_threads, [&](size_t i) {
      if (failed) return;
      const SliceSource part(unowned, i * part_size, std::min(part_size, content.size() - i * part_size), "part");
      parts[i] = client_.send(path, {{"partNumber", std::to_string(i + 1)}, {"uploadId", id}},
                              {.method = "PUT", .body = &part, .progress = how.progress});
      if (!parts[i]->ok()) failed = true;
    });
    for (const auto& part : parts) {
      if (part && !part->ok()) return *part;
    }
    std::string xml = R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
    for (size_t i = 0; i < parts.size(); ++i) {
      xml += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                         html_escape(parts[i]->header("etag").value_or("")));
    }
    const MemorySource body(xml + "</CompleteMultipartUpload>");
    return client_.send(path, {{"uploadId", id}}, {.method = "POST", .headers = condition_of(how), .body = &body});
  }

  void abort(const std::string& path, const std::string& id) {
    const http::Response response =
        client_.send(path, {{"uploadId", id}},
                     {.method = "DELETE", .retries = 1, .timeout = std::chrono::seconds(10), .interruptible = false});
    if (!response.ok() && response.status != 404) throw client_.failure("cannot abort an upload to " + path, response);
  }

  // `wanted` gets what follows the prefix in the key, and when the upload began.
  size_t abort_matching(const std::string& prefix, const std::function<bool(const std::string&, int64_t)>& wanted) {
    size_t aborted = 0;
    for (S3Client::Query query = {{"uploads", ""}, {"prefix", prefix}};;) {
      const http::Response response = client_.send("", query, {});
      if (!response.ok()) throw client_.failure("cannot list the unfinished uploads of " + locate(""), response);
      for (const std::string_view upload : xml_elements(response.body, "Upload")) {
        const std::string path = xml_text(upload, "Key");
        if (path.starts_with(prefix) &&
            wanted(path.substr(prefix.size()), parse_time(xml_text(upload, "Initiated")).value_or(0))) {
          abort(path, xml_text(upload, "UploadId"));
          ++aborted;
        }
      }
      const std::string next = xml_text(response.body, "NextUploadIdMarker");
      if (xml_text(response.body, "IsTruncated") != "true" || next == std::exchange(query["upload-id-marker"], next))
        return aborted;
      query["key-marker"] = xml_text(response.body, "NextKeyMarker");
    }
  }

  static void tidy(const std::function<void()>& body) {
    try {
      body();
    } catch (const Error& error) {
      console::detail(error.what());
    }
  }

  const S3Address address_;
  const std::string acl_;
  S3Client client_;
  std::atomic<bool> checked_ = false;
};

}  // namespace

std::unique_ptr<Store> open_s3_store(const std::string& location, const StoreOptions& options) {
  return std::make_unique<S3Store>(S3Address::parse(location), options);
}

}  // namespace wheelyard::publish
