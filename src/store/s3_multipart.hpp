#pragma once

// S3's multipart uploads. A part's SHA-256 is not signed, but its Content-MD5 header is. That saves hashing each part
// twice, and some servers verify only Content-MD5.

#include "store/s3_client.hpp"
#include "store/store.hpp"

namespace wheelyard::store {

constexpr uint64_t min_part_size = 16 << 20;

// `path` is the whole key, and `headers` are the object's. Returns the last response. If that is a failure, the
// upload has been aborted.
http::Response upload_in_parts(S3Client& client, const std::string& path, const http::Headers& headers,
                               const ByteSource& content, const Put& how);

// Aborts the unfinished uploads that `wanted` selects, and returns how many. `wanted` gets the key without the prefix,
// and the time at which the upload began.
size_t abort_unfinished(S3Client& client, const std::string& prefix,
                        const std::function<bool(const std::string&, int64_t)>& wanted);

// If-Match, If-None-Match or nothing.
http::Headers condition_headers(const Put& how);
http::Headers::value_type content_md5_header(const ByteSource& content);
// S3 reports some failures of a completion with status 200.
bool is_success(const http::Response& response);

}  // namespace wheelyard::store
