#include "publish/upload/service_url.hpp"

#include "base/error.hpp"

namespace wheelyard::publish {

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
