// Any page can be read without an Error, and its links have no fragment and no overlong hash.

#include <cstdint>
#include <cstdlib>

#include "packaging/html_links.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  if (size > 3000) return 0;  // a longer text may be refused for passing a limit
  const std::string text(data, data + size);
  for (const packaging::HtmlLink& link : packaging::html_links(text)) {
    if (link.url.find('#') != std::string::npos || link.sha256.size() > 64) std::abort();
  }
  return 0;
}
