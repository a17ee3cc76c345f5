#include "base/net/download.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/io/known_digests.hpp"
#include "base/net/http.hpp"
#include "base/net/url.hpp"

namespace wheelyard {
namespace {

// It also marks the file as used, for cleaning the cache.
bool is_cached_intact(const fs::path& file, const std::string& sha256, const fs::path& cache) {
  if (!fs::is_regular_file(file) || known_sha256_hex(file, cache) != sha256) return false;
  std::error_code ignored;
  fs::last_write_time(file.parent_path(), fs::file_time_type::clock::now(), ignored);
  return true;
}

// For an address with no checksum: what the server says of the file without sending it. Empty if that is too little to
// tell a change.
std::string validators_of(http::Request request) {
  request.method = "HEAD";
  const http::Response response = http::send(request);
  const std::string version = response.header("etag").value_or("") + response.header("last-modified").value_or("");
  return response.ok() && !version.empty() ? version + " " + response.header("content-length").value_or("") : "";
}

void require_checksum(const std::string& what, const std::string& actual, const std::string& expected) {
  if (expected.empty() || actual == expected) return;
  throw Error(fmt::format("wrong checksum: {} has the SHA-256 {}, not {}", what, actual, expected),
              "if the new file is the right one, update `sha256`, or the lock with `wheelyard lock`");
}

}  // namespace

std::string FetchOptions::mirrored(const std::string& url) const {
  // A longer prefix of the same text sorts later.
  for (auto mirror = mirrors.rbegin(); mirror != mirrors.rend(); ++mirror) {
    if (url.starts_with(mirror->first)) return mirror->second + url.substr(mirror->first.size());
  }
  return url;
}

bool is_downloaded(const std::string& location, const std::string& sha256, const FetchOptions& options) {
  return !local_path_of(options.mirrored(location)).empty() ||
         fs::exists(options.cache / "downloads" / to_lower(sha256) / file_name_of(location));
}

Download download(const std::string& location, const std::string& sha256, const FetchOptions& options) {
  const std::string expected = to_lower(sha256);
  if (!expected.empty() && (expected.size() != 64 || !is_hex(expected))) {
    throw Error(fmt::format("\"{}\" is not a SHA-256", sha256), "give the 64 hex digits that sha256sum prints");
  }
  const std::string url = options.mirrored(location);
  if (const fs::path path = local_path_of(url); !path.empty()) {
    Download found{path, known_sha256_hex(path, options.cache)};
    require_checksum(path.string(), found.sha256, expected);
    return found;
  }
  const fs::path downloads = options.cache / "downloads";
  const std::string name = file_name_of(location);
  if (!expected.empty() && is_cached_intact(downloads / expected / name, expected, options.cache)) {
    return {downloads / expected / name, expected};
  }
  const http::Request request{
      .url = url, .progress = options.progress, .retries = options.retries, .ca_file = options.certificate};
  // It holds the checksum of a large file, and then its validators.
  const fs::path note = options.cache / known_digests_part / sha256_hex(without_credentials(url));
  if (const auto noted = expected.empty() ? try_read_file(note) : std::nullopt) {
    const std::string earlier = noted->substr(0, 64);
    if (is_hex(earlier) && *noted == earlier + validators_of(request) &&
        is_cached_intact(downloads / earlier / name, earlier, options.cache)) {
      return {downloads / earlier / name, earlier};
    }
  }

  if (options.log != nullptr) options.log->line("Downloading " + redact_url(url));
  const TempDir staging(downloads);
  const std::string actual = http::download(request, staging.path() / name);
  require_checksum(redact_url(url), actual, expected);
  const fs::path path = downloads / actual / name;
  make_folders(path.parent_path());
  rename_path(staging.path() / name, path);
  note_sha256_hex(path, actual, options.cache);
  if (const uint64_t size = fs::file_size(path); expected.empty() && size >= 10'000'000) {
    const std::string validators = validators_of(request);
    if (validators.ends_with(fmt::format(" {}", size))) write_file_atomic(note, actual + validators);
  }
  return {path, actual};
}

}  // namespace wheelyard
