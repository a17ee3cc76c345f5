#pragma once

// One interface for reading and writing named objects, whether they are in a folder, in S3 or on a web server.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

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
  // The condition. If unset, there is none. If empty, the object must not exist. Otherwise it must have this etag.
  std::optional<std::string> replaces;
  std::string sha256;  // of the content, if known
  std::function<void(uint64_t)> progress;
  // Called after the content has been read, and before the object appears. It can throw to cancel the write.
  std::function<void()> before_commit;

  static Put if_absent() { return {.replaces = ""}; }
  static Put in_place_of(const std::optional<Object>& object) { return {.replaces = object ? object->etag : ""}; }
};

// Named objects that are written whole or not at all: a folder, a prefix of a bucket, or, for reading only, a URL.
// Safe to share among threads.
class Store {
 public:
  virtual ~Store() = default;

  // The object's path or URL, for messages. The empty key stands for the store itself.
  virtual std::string locate(const std::string& key = {}) const = 0;
  // With `head`, only that many bytes are needed, and the rest may be left out.
  virtual std::optional<Object> get(const std::string& key, std::optional<size_t> head = {}) = 0;
  virtual std::optional<ObjectInfo> stat(const std::string& key) = 0;
  // Streams the object, starting again with a new sink after a broken transfer. False if it is missing.
  virtual bool stream(const std::string& key, const std::function<http::Sink()>& open_sink) = 0;
  // The objects directly in `folder`, which is empty or ends in "/".
  virtual std::vector<ObjectInfo> list(const std::string& folder) = 0;
  // Where the object is on this machine, if it can be opened in place.
  virtual std::optional<fs::path> local_path(const std::string& /*key*/) const { return std::nullopt; }

  // False if the condition did not hold. That also happens if the write succeeded, its reply was lost, and the retry
  // was refused. A caller that must tell the two apart reads the object.
  virtual bool put(const std::string& key, const ByteSource& content, const Put& how) = 0;
  // A missing object is fine.
  virtual void remove(const std::string& key) = 0;
  // Call this before the first write to an index or channel. Throws unless writes are allowed and conditions work.
  virtual void check_writable() {}
  // Aborts the unfinished uploads into `folder` that began before `time`, and returns how many. In a folder these are
  // the temporary files of killed writers.
  virtual size_t abort_uploads(const std::string& /*folder*/, int64_t /*time*/) { return 0; }

  bool put_text(const std::string& key, std::string text, const Put& how = {});
  // Writes the object unless it exists, in which case it returns the SHA-256 of the existing one. That may be the same
  // content, if a reply was lost.
  std::optional<std::string> put_new(const std::string& key, const ByteSource& content, Put how);
  // Ignores a failure. For optional cleaning up, which the user may lack the permission for.
  void try_remove(const std::string& key);
  // The size of each object that `list` gives, by key.
  std::map<std::string, uint64_t> sizes_in(const std::string& folder);
  // The SHA-256 in hex, computed from the content. Nothing if the object is missing.
  std::optional<std::string> hash(const std::string& key);
  // Likewise, but trusts the hash that was stored with the object, if there is one.
  std::optional<std::string> sha256_of(const std::string& key);
  // The object as a file of the same name: itself, or a copy in `scratch`. Throws if it is missing.
  fs::path fetch(const std::string& key, const fs::path& scratch);
};

// For a writer that has finished: removes what writers that were killed a while ago left in a folder. An upload to a
// bucket does the same for its own key.
void remove_abandoned_drafts(Store& store);

struct StoreOptions {
  std::string endpoint;  // of an S3 server
  std::string acl;       // a canned ACL for every object written to S3; without one, a public index stays public
  // Without credentials, S3 answers "access denied" for a missing key too, unless anyone may list the bucket.
  bool denied_is_missing = false;
};

// The file that a writer locks in a folder.
constexpr const char* write_lock_key = "_wheelyard/write.lock";

// How many requests are made at once.
constexpr unsigned store_threads = 8;

// False for a URL, and for what looks like a mistyped one, such as "s3:/bucket" or "testpypi".
bool is_folder_name(const std::string& location);
// `location` is a folder, s3://bucket/prefix, or the http(s) URL at which one of those is served.
std::unique_ptr<Store> open_store(const std::string& location, const StoreOptions& options = {});

// For a loop that repeats a conditional write until it succeeds: waits after each refusal, and throws after too many.
class Contention {
 public:
  explicit Contention(std::string what) : what_(std::move(what)) {}
  // `seen` is the object that the write was conditional on.
  void lost(const std::optional<Object>& seen);

 private:
  std::string what_;
  std::string last_etag_;
  unsigned losses_ = 0;
  unsigned losses_without_change_ = 0;
};

}  // namespace wheelyard::store
