#include "base/net/url.hpp"
#include "base/text/text.hpp"
#include "store/backends.hpp"

namespace wheelyard::store {
namespace {

class WebStore final : public HttpStore {
 public:
  explicit WebStore(std::string url) : url_(std::move(url)) {
    if (!url_.ends_with('/')) url_ += '/';
  }

  std::string locate(const std::string& key) const override { return redact_url(url_) + key; }
  std::vector<ObjectInfo> list(const std::string&) override { throw read_only(); }
  bool put(const std::string&, const ByteSource&, const Put&) override { throw read_only(); }
  void remove(const std::string&) override { throw read_only(); }
  void check_writable() override { throw read_only(); }

 private:
  std::optional<http::Response> read(const std::string& key, http::Request request) override {
    request.url = url_ + percent_encode(key, "/");
    http::Response response = http::send(request);
    if (response.status == 404) return std::nullopt;
    if (!response.ok() && response.status != 416) throw response.failure("cannot read the index");
    return response;
  }

  UsageError read_only() const {
    return UsageError(
        locate("") + " is a web address, which can only be read",
        "give the folder or s3://BUCKET/PREFIX behind it, or pypi+URL for a server with PyPI's upload API");
  }

  std::string url_;
};

}  // namespace

std::optional<Object> HttpStore::get(const std::string& key, std::optional<size_t> head) {
  http::Request request;
  if (head) request.headers = {{"Range", "bytes=0-" + std::to_string(*head - 1)}};
  auto response = read(key, request);
  if (!response) return std::nullopt;
  // 416 means that the range is outside the object, which is therefore empty.
  if (response->status == 416 && head) return get(key, std::nullopt);
  return Object{std::move(response->body), response->header("etag").value_or("")};
}

std::optional<ObjectInfo> HttpStore::stat(const std::string& key) {
  const auto response = read(key, {.method = "HEAD"});
  if (!response) return std::nullopt;
  return ObjectInfo{.key = key,
                    .size = parse_unsigned(response->header("content-length").value_or("")).value_or(0),
                    .sha256 = response->header("x-amz-meta-sha256").value_or("")};
}

bool HttpStore::stream(const std::string& key, const std::function<http::Sink()>& open_sink) {
  return read(key, {.open_sink = open_sink}).has_value();
}

std::unique_ptr<Store> open_web_store(const std::string& url) {
  return std::make_unique<WebStore>(url);
}

}  // namespace wheelyard::store
