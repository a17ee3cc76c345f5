#include "store/s3_multipart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/parallel.hpp"
#include "base/patch.hpp"
#include "base/text/markup.hpp"
#include "base/text/text.hpp"
#include "base/text/time.hpp"
#include "store/aws_error.hpp"

namespace wheelyard::store {
namespace {

constexpr uint64_t max_parts = 10'000;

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

}  // namespace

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

http::Headers condition_headers(const Put& how) {
  if (!how.replaces) return {};
  return {how.replaces->empty() ? http::Headers::value_type("If-None-Match", "*")
                                : http::Headers::value_type("If-Match", *how.replaces)};
}

http::Headers::value_type content_md5_header(const ByteSource& content) {
  return {"Content-MD5", to_base64(digest_of(content, Hasher::Kind::md5))};
}

bool is_success(const http::Response& response) {
  return response.ok() && aws_error_in(response).code.empty();
}

}  // namespace wheelyard::store
