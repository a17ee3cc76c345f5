#pragma once

// Uploads in parts. Each part goes unsigned but for its Content-MD5, which is signed: that binds the bytes as well as
// a signed SHA-256 would, costs less, and is compared by servers that compare nothing else.

#include "store/s3_client.hpp"
#include "store/store.hpp"

namespace wheelyard::store {

constexpr uint64_t smallest_part = 16 << 20;

// `path` is the whole key, and `headers` are the object's. Returns the response that ended the upload, for better or
// worse. Unless that is a success, the parts have been freed.
http::Response upload_in_parts(S3Client& client, const std::string& path, const http::Headers& headers,
                               const ByteSource& content, const Put& how);

// Frees the parts of unfinished uploads, and returns how many uploads. `wanted` gets what follows the prefix in the
// key, and when the upload began.
size_t abort_unfinished(S3Client& client, const std::string& prefix,
                        const std::function<bool(const std::string&, int64_t)>& wanted);

// If-Match, If-None-Match or nothing.
http::Headers condition_of(const Put& how);
// S3 reports some failures of a completion with status 200.
bool is_success(const http::Response& response);

}  // namespace wheelyard::store
