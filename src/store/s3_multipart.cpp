#include "store/s3_multipart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/io/console.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/parallel.hpp"
#include "base/patch.hpp"
#include "base/text/text.hpp"
#include "store/md5_lanes.hpp"
#include "store/s3_text.hpp"

namespace wheelyard::store {
namespace {

constexpr uint64_t most_parts = 10'000;

// Each part costs the server a little, so a large file has larger ones, while there are enough for every thread.
uint64_t part_size_for(uint64_t size) {
  const uint64_t usual = smallest_part * std::clamp<uint64_t>(size / smallest_part / store_threads / 3, 1, 4);
  return std::max(usual, size / most_parts + 1);
}

class Parts {
 public:
  explicit Parts(const ByteSource& content) : content_(content), part_size_(part_size_for(content.size())) {}

  size_t count() const { return (content_.size() + part_size_ - 1) / part_size_; }
  SliceSource at(size_t i) const {
    return {content_, i * part_size_, std::min(part_size_, content_.size() - i * part_size_)};
  }

  // Parts are hashed in batches, just ahead of being sent, so a file larger than memory is read from disk once.
  std::string md5(size_t i) {
    const std::scoped_lock lock(mutex_);
    while (digests_.size() <= i) {
      std::vector<SliceSource> batch;
      for (size_t next = digests_.size(); next < count() && batch.size() < md5_lane_count; ++next) {
        batch.push_back(at(next));
      }
      for (std::string& digest : md5_side_by_side(batch)) digests_.push_back(std::move(digest));
    }
    return digests_[i];
  }

 private:
  const ByteSource& content_;
  uint64_t part_size_;
  std::mutex mutex_;
  Strings digests_;
};

void abort_upload(S3Client& client, const std::string& path, const std::string& id) {
  const http::Response response =
      client.send(path, {{"uploadId", id}},
                  {.method = "DELETE", .retries = 1, .timeout = std::chrono::seconds(10), .interruptible = false});
  if (!response.ok() && response.status != 404) throw client.failure("cannot abort an upload to " + path, response);
}

http::Response send_parts(S3Client& client, const std::string& path, const std::string& id, const ByteSource& content,
                          const Put& how) {
  Parts parts(content);
  std::vector<std::optional<http::Response>> answers(parts.count());
  std::atomic<bool> failed = false;
  parallel_for(parts.count(), store_threads, [&](size_t i) {
    if (failed) return;
    const SliceSource part = parts.at(i);
    answers[i] = client.send(path, {{"partNumber", std::to_string(i + 1)}, {"uploadId", id}},
                             {.method = "PUT",
                              .headers = {{"Content-MD5", to_base64(parts.md5(i))}},
                              .body = &part,
                              .progress = how.progress},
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
      client.send(path, {{"uploadId", id}}, {.method = "POST", .headers = condition_of(how), .body = &body});
  // The status comes before the work is done, so only the body can vouch for it.
  if (is_success(response) && response.body.find("CompleteMultipartUploadResult") == std::string::npos) {
    response.body = "<Code>InternalError</Code><Message>the upload's completion was not confirmed</Message>";
  }
  return response;
}

// Unfinished uploads cost only storage, and a publisher may lack the right to free them.
void tidy_uploads(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    console::detail(error.what());
  }
}

}  // namespace

http::Response upload_in_parts(S3Client& client, const std::string& path, const http::Headers& headers,
                               const ByteSource& content, const Put& how) {
  const InterruptScope so_that_parts_are_freed;
  http::Response response = client.send(path, {{"uploads", ""}}, {.method = "POST", .headers = headers});
  if (!response.ok()) return response;
  const std::string id = xml_text(response.body, "UploadId");
  if (id.empty()) throw Error("cannot write " + path + ": the server gave the upload no id");
  try {
    response = send_parts(client, path, id, content, how);
  } catch (...) {
    tidy_uploads([&] { abort_upload(client, path, id); });
    throw;
  }
  if (!is_success(response)) {
    tidy_uploads([&] { abort_upload(client, path, id); });
  } else if (how.replaces) {
    // Now that the key is taken, no other upload to it can ever complete.
    tidy_uploads(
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
    for (const std::string_view upload : xml_elements(response.body, "Upload")) {
      const std::string path = xml_text(upload, "Key");
      if (path.starts_with(prefix) &&
          wanted(path.substr(prefix.size()), parse_time(xml_text(upload, "Initiated")).value_or(0))) {
        abort_upload(client, path, xml_text(upload, "UploadId"));
        ++aborted;
      }
    }
    const std::string next = xml_text(response.body, "NextUploadIdMarker");
    if (xml_text(response.body, "IsTruncated") != "true" || next == std::exchange(query["upload-id-marker"], next))
      return aborted;
    query["key-marker"] = xml_text(response.body, "NextKeyMarker");
  }
}

http::Headers condition_of(const Put& how) {
  if (!how.replaces) return {};
  return {how.replaces->empty() ? http::Headers::value_type("If-None-Match", "*")
                                : http::Headers::value_type("If-Match", *how.replaces)};
}

bool is_success(const http::Response& response) {
  return response.ok() && xml_text(response.body, "Code").empty();
}

}  // namespace wheelyard::store
