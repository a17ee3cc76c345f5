// XML gives an Error, or a tree whose text can be escaped and read back. Times in it are read without a crash.

#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text/markup.hpp"
#include "base/text/text.hpp"
#include "base/text/time.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  const std::string text(data, data + size);
  XmlElement root;
  try {
    root = parse_xml(text, "the input");
  } catch (const Error&) {
    return 0;
  }
  parse_time(root.text_of("LastModified"));
  for (const XmlElement* key : root.find_all("Key")) {
    const std::string escaped = replace_all(html_escape(key->text), "\r", "&#13;");
    if (parse_xml("<a>" + escaped + "</a>", "the copy").text != key->text) std::abort();
  }
  return 0;
}
