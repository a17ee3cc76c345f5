#pragma once

// Downloads that are verified by checksum and kept in the cache.

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/io/log.hpp"
#include "base/text/text.hpp"

namespace wheelyard {

// How things are fetched, and where they are kept.
struct FetchOptions {
  fs::path cache;                              // wheelyard's cache folder
  std::map<std::string, std::string> mirrors;  // from a URL prefix to its replacement; the longest wins
  unsigned retries = 3;
  Log* log = nullptr;
  std::string certificate;                 // a file of CA certificates, in place of the system's
  std::function<void(uint64_t)> progress;  // is told counts of bytes received

  std::string mirrored(const std::string& url) const;
};

struct Download {
  fs::path path;  // it has the name that the URL gives it
  std::string sha256;
};

// The file at a URL or path, checked against `sha256` unless that is empty. A remote one is kept under the cache's
// downloads/, and with a checksum it is not fetched again. Nor is a large one without, while its server says that it is
// unchanged.
Download download(const std::string& location, const std::string& sha256, const FetchOptions& options);
// Whether `download` would seem to need no network.
bool is_downloaded(const std::string& location, const std::string& sha256, const FetchOptions& options);

}  // namespace wheelyard
