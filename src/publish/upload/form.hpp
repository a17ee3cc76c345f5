#pragma once

#include <memory>
#include <string>

#include "base/net/http.hpp"
#include "base/net/url.hpp"

namespace wheelyard::publish {

// Posts multipart/form-data: the fields, then one file, which is streamed. Redirects are not followed.
struct FormUpload {
  std::string url;
  http::Headers headers;
  http::Headers fields;
  std::string file_field;
  std::string file_name;
  fs::path file;
  std::function<void(uint64_t)> progress;

  http::Response send() const;
};

// Parses the address of a service that is to get a token. Throws a UsageError if others could read that on the way, or
// if the address holds credentials of its own.
Url service_url(const std::string& text);

}  // namespace wheelyard::publish
