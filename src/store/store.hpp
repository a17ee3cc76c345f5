#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "base/net/http.hpp"

namespace wheelyard::store {

struct Object {
  std::string bytes;
  std::string etag;
};

struct ObjectInfo {
  std::string key;
  uint64_t size = 0;
  int64_t time = 0;    // in a listing: of the last write, in seconds since 1970
  std::string sha256;  // if the store knows it without reading the object
};

struct Put {
  // Unset: whatever is there. Empty: only if nothing is. Otherwise: only if the object has this etag.
  std::optional<std::string> replaces;
  std::string sha256;  // of the content, if known
  std::function<void(uint64_t)> progress;
  // Called when the bytes that the object will hold are settled, and before it appears. It throws to prevent that.
  std::function<void()> before_commit;

  static Put if_absent() { return {.replaces = ""}; }
  static Put in_place_of(const std::optional<Object>& object) { return {.replaces = object ? object->etag : ""}; }
};

// Named objects that are written whole or not at all: a folder, a prefix of a bucket, or, for reading only, a URL.
// Safe to share among threads.
class Store {
 public:
  virtual ~Store() = default;

  // For messages. The empty key is the store itself.
  virtual std::string locate(const std::string& key = {}) const = 0;
  // With `head`, the bytes may stop after that many.
  virtual std::optional<Object> get(const std::string& key, std::optional<size_t> head = {}) = 0;
  virtual std::optional<ObjectInfo> stat(const std::string& key) = 0;
  // Streams the object, starting again with a new sink after a broken transfer. False if it is missing.
  virtual bool stream(const std::string& key, const std::function<http::Sink()>& open_sink) = 0;
  // The objects directly in `folder`, which is empty or ends in "/".
  virtual std::vector<ObjectInfo> list(const std::string& folder) = 0;
  // Where the object is on this machine, if it can be opened in place.
  virtual std::optional<fs::path> local_path(const std::string& /*key*/) const { return std::nullopt; }

  // False if the condition did not hold. That includes a write whose reply was lost, and whose repetition then met the
  // write itself: a caller that must know looks at what is there.
  virtual bool put(const std::string& key, const ByteSource& content, const Put& how) = 0;
  // A missing object is fine.
  virtual void remove(const std::string& key) = 0;
  // Comes before the first write to an index or channel. Throws unless writes are allowed and their conditions heeded.
  virtual void check_writable() {}
  // Frees the parts of uploads into `folder` that began before `time` and never ended. Returns how many uploads.
  virtual size_t abort_uploads(const std::string& /*folder*/, int64_t /*time*/) { return 0; }

  bool put_text(const std::string& key, std::string text, const Put& how = {});
  // Writes a package unless its key is taken, in which case it returns the SHA-256 of what the key holds.
  // That may be this very package, if a reply was lost.
  std::optional<std::string> put_new(const std::string& key, const ByteSource& content, Put how);
  // For tidying up, which a publisher that may not delete does without.
  void try_remove(const std::string& key);
  // By key, for the objects that `list` gives.
  std::map<std::string, uint64_t> sizes_in(const std::string& folder);
  // In hex, from the content itself. Nothing if the object is missing.
  std::optional<std::string> hash(const std::string& key);
  // Likewise, but trusts the hash that was stored with the object, if there is one.
  std::optional<std::string> sha256_of(const std::string& key);
  // The object as a file of the same name: itself, or a copy in `scratch`. Throws if it is missing.
  fs::path fetch(const std::string& key, const fs::path& scratch);
};

struct StoreOptions {
  std::string endpoint;  // of an S3 server
  std::string acl;       // a canned ACL for every object written to S3; without one, a public index stays public
  // To a request without credentials, S3 denies a missing key as it does a private one, unless all may list the bucket.
  bool denied_is_missing = false;
};

// How many requests are made at once.
constexpr unsigned store_threads = 8;

// False for an address, and for what looks like a mistyped one, such as "s3:/bucket" or "testpypi".
bool is_folder_name(const std::string& location);
// `location` is a folder, s3://bucket/prefix, or the http(s) URL at which one of those is served.
std::unique_ptr<Store> open_store(const std::string& location, const StoreOptions& options = {});

// Paces a loop that repeats a conditional write until it wins, and throws once losing can no longer be bad luck.
class Contention {
 public:
  explicit Contention(std::string what) : what_(std::move(what)) {}
  // `seen` is the object that the write was conditional on.
  void lost(const std::optional<Object>& seen) { lost(seen ? seen->etag : std::string()); }
  void lost(const std::string& seen_etag);

 private:
  std::string what_;
  std::string last_etag_;
  unsigned losses_ = 0;
  unsigned losses_without_change_ = 0;
};

}  // namespace wheelyard::store
