#include "base/net/download.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/net/http.hpp"
#include "base/net/url.hpp"

namespace wheelyard {
namespace {

// A cached file is hashed again only if its size or time has changed since it was last checked.
std::string download_stamp(const fs::path& file) {
  return fmt::format("{} {}", fs::file_size(file),
                     static_cast<int64_t>(fs::last_write_time(file).time_since_epoch().count()));
}

fs::path download_stamp_path(const fs::path& file) {
  return file.string() + ".checked";
}

bool is_cached_intact(const fs::path& file, const std::string& sha256) {
  if (!fs::is_regular_file(file)) return false;
  const fs::path stamp = download_stamp_path(file);
  if (try_read_file(stamp) == download_stamp(file)) return true;
  if (file_sha256_hex(file) != sha256) return false;
  write_file_atomic(stamp, download_stamp(file));
  return true;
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

Download download(const std::string& location, const std::string& sha256, const FetchOptions& options) {
  const std::string expected = to_lower(sha256);
  if (!expected.empty() && (expected.size() != 64 || !is_hex(expected))) {
    throw Error(fmt::format("\"{}\" is not a SHA-256", sha256), "give the 64 hex digits that sha256sum prints");
  }
  const std::string url = options.mirrored(location);
  if (const fs::path path = local_path_of(url); !path.empty()) {
    Download found{path, file_sha256_hex(path)};
    require_checksum(path.string(), found.sha256, expected);
    return found;
  }
  const fs::path downloads = options.cache / "downloads";
  const std::string name = file_name_of(location);
  if (!expected.empty() && is_cached_intact(downloads / expected / name, expected)) {
    return {downloads / expected / name, expected};
  }

  if (options.log != nullptr) options.log->line("Downloading " + redact_url(url));
  const TempDir staging(downloads);
  const std::string actual =
      http::download({.url = url, .retries = options.retries, .ca_file = options.certificate}, staging.path() / name);
  require_checksum(redact_url(url), actual, expected);
  const fs::path path = downloads / actual / name;
  make_folders(path.parent_path());
  rename_path(staging.path() / name, path);
  write_file_atomic(download_stamp_path(path), download_stamp(path));
  return {path, actual};
}

}  // namespace wheelyard
