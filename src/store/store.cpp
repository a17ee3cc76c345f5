#include "store/store.hpp"

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/net/retry.hpp"
#include "base/net/url.hpp"
#include "base/os/system.hpp"
#include "base/text/text.hpp"
#include "store/backends.hpp"

namespace wheelyard::store {

bool Store::put_text(const std::string& key, std::string text, const Put& how) {
  return put(key, MemorySource(std::move(text)), how);
}

std::optional<std::string> Store::put_new(const std::string& key, const ByteSource& content, Put how) {
  how.replaces = "";
  for (Contention contention(locate(key));; contention.lost(std::nullopt)) {
    if (put(key, content, how)) return std::nullopt;
    if (auto other = sha256_of(key)) return other;
  }
}

void Store::try_remove(const std::string& key) {
  try {
    remove(key);
  } catch (const Error& error) {
    console::detail(error.what());
  }
}

std::map<std::string, uint64_t> Store::sizes_in(const std::string& folder) {
  std::map<std::string, uint64_t> sizes;
  for (ObjectInfo& object : list(folder)) sizes.emplace(std::move(object.key), object.size);
  return sizes;
}

std::optional<std::string> Store::hash(const std::string& key) {
  Hasher hasher;
  const bool found = stream(key, [&]() -> http::Sink {
    hasher = Hasher();
    return [&](std::string_view piece) { hasher.update(piece); };
  });
  return found ? std::optional(to_hex(hasher.finish())) : std::nullopt;
}

std::optional<std::string> Store::sha256_of(const std::string& key) {
  const auto info = stat(key);
  if (!info) return std::nullopt;
  return info->sha256.empty() ? hash(key) : info->sha256;
}

fs::path Store::fetch(const std::string& key, const fs::path& scratch) {
  if (auto path = local_path(key)) return *path;
  fs::path copy = scratch / fs::path(key).filename();
  std::optional<AtomicFile> file;
  const bool found = stream(key, [&]() -> http::Sink {
    file.emplace(copy);
    return [&](std::string_view piece) { file->append(piece); };
  });
  if (!found) throw Error(locate(key) + " is missing");
  file->commit();
  return copy;
}

void remove_abandoned_drafts(Store& store) {
  constexpr int64_t an_hour = 3600;
  try {
    if (store.local_path("")) store.abort_uploads("", unix_now() - an_hour);
  } catch (const Error& error) {
    console::detail(error.what());
  }
}

bool is_folder_name(const std::string& location) {
  const std::string lower = to_lower(location);
  return !lower.empty() &&
         !matches_any({"*://*", "s3:*", "anaconda:*", "http:*", "https:*", "file:*", "pypi+*", "pypi", "testpypi"},
                      lower);
}

std::unique_ptr<Store> open_store(const std::string& location, const StoreOptions& options) {
  if (location.starts_with("s3://")) return open_s3_store(location, options);
  if (is_web_url(location)) return open_web_store(location);
  if (location.starts_with("file:///")) return open_folder_store(percent_decode(location.substr(7)));
  if (!is_folder_name(location)) {
    throw UsageError("'" + redact_url(location) + "' is not a folder or a bucket", "give a path or s3://BUCKET/PREFIX");
  }
  return open_folder_store(location);
}

void Contention::lost(const std::optional<Object>& seen) {
  const std::string seen_etag = seen ? seen->etag : "";
  losses_without_change_ = seen_etag == last_etag_ ? losses_without_change_ + 1 : 0;
  last_etag_ = seen_etag;
  if (losses_without_change_ > 8) {
    throw Error("the server keeps refusing to replace " + what_ + ", although it has not changed",
                "the server must accept If-Match with the ETag that it sent, and no cache may lie in between");
  }
  if (++losses_ > 500) throw Error("others keep changing " + what_, "run the command again");
  back_off(std::min(losses_, 6U), std::chrono::milliseconds(10));
}

}  // namespace wheelyard::store
