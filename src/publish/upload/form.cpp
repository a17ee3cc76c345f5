#include "publish/upload/form.hpp"

#include <fmt/core.h>

#include "base/os/system.hpp"
#include "base/patch.hpp"
#include "base/text/text.hpp"

namespace wheelyard::publish {

http::Response FormUpload::send() const {
  // Random, so that no description or file can hold it.
  const std::string boundary = random_hex(32);
  const auto part = [&](const std::string& name) {
    return fmt::format("--{}\r\nContent-Disposition: form-data; name=\"{}\"", boundary, percent_encode(name, ":"));
  };
  std::string head;
  for (const auto& [name, value] : fields) head += part(name) + "\r\n\r\n" + value + "\r\n";
  head += fmt::format("{}; filename=\"{}\"\r\nContent-Type: application/octet-stream\r\n\r\n", part(file_field),
                      percent_encode(file_name, "+!/"));

  const auto content = std::make_shared<InputFile>(file);
  const PatchedSource body(
      content, {{.offset = 0, .bytes = head}, {.offset = content->size(), .bytes = "\r\n--" + boundary + "--\r\n"}});
  http::Request request{.method = "POST", .url = url, .headers = headers, .body = &body, .progress = progress};
  request.headers.emplace_back("Content-Type", "multipart/form-data; boundary=" + boundary);
  return http::send(request);
}

Url service_url(const std::string& text) {
  Url url;
  try {
    url = Url::parse(text);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  if (!url.credentials.empty())
    throw UsageError("the address " + redact_url(text) + " holds credentials", "pass them in variables");
  if (url.scheme != "https" && !url.is_loopback()) {
    throw UsageError(url.origin() + " is not encrypted, so a token sent there could be read on the way",
                     "use https://");
  }
  return url;
}

}  // namespace wheelyard::publish
