#pragma once

// The kinds of Store, among which `open_store` chooses. Only store/ includes this.

#include "store/store.hpp"

namespace wheelyard::store {

std::unique_ptr<Store> open_folder_store(const fs::path& root);
std::unique_ptr<Store> open_web_store(const std::string& url);
std::unique_ptr<Store> open_s3_store(const std::string& location, const StoreOptions& options);

// Reading, which works the same for a bucket and for a web server.
class HttpStore : public Store {
 public:
  std::optional<Object> get(const std::string& key, std::optional<size_t> head) override;
  std::optional<ObjectInfo> stat(const std::string& key) override;
  bool stream(const std::string& key, const std::function<http::Sink()>& open_sink) override;

 protected:
  // Sends a GET or HEAD, whose URL it fills in. Nothing if the object is missing; throws on any other failure but 416.
  virtual std::optional<http::Response> read(const std::string& key, http::Request request) = 0;
};

}  // namespace wheelyard::store
