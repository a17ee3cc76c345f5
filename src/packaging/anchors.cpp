#include "packaging/anchors.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace wheelyard::packaging {
namespace {

std::string html_unescape(std::string text) {
  // "&amp;" comes last, so that what it gives is not read again.
  for (const auto& [entity, character] : std::initializer_list<std::pair<const char*, const char*>>{{"&lt;", "<"},
                                                                                                    {"&gt;", ">"},
                                                                                                    {"&#60;", "<"},
                                                                                                    {"&#62;", ">"},
                                                                                                    {"&#61;", "="},
                                                                                                    {"&#x3D;", "="},
                                                                                                    {"&#43;", "+"},
                                                                                                    {"&quot;", "\""},
                                                                                                    {"&#39;", "'"},
                                                                                                    {"&#x27;", "'"},
                                                                                                    {"&amp;", "&"}}) {
    if (text.find('&') != std::string::npos) text = replace_all(text, entity, character);
  }
  return text;
}

// Reads the attributes at the start of `rest`, and leaves it after the tag.
std::map<std::string, std::string> take_attributes(std::string_view& rest) {
  const auto take_until = [&](size_t end) {
    const std::string_view taken = rest.substr(0, end);
    rest.remove_prefix(taken.size());
    return taken;
  };
  std::map<std::string, std::string> attributes;
  while (take_until(rest.find_first_not_of(" \t\r\n/")), !rest.empty() && rest[0] != '>') {
    std::string& value = attributes[to_lower(take_until(rest.find_first_of(" \t\r\n=>", 1)))];
    take_until(rest.find_first_not_of(" \t\r\n"));
    if (!rest.starts_with('=')) continue;
    take_until(rest.find_first_not_of(" \t\r\n", 1));
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      const char quote = take_until(1)[0];
      value = html_unescape(std::string(take_until(rest.find(quote))));
      take_until(1);
    } else {
      value = html_unescape(std::string(take_until(rest.find_first_of(" \t\r\n>"))));
    }
  }
  return attributes;
}

}  // namespace

std::vector<std::map<std::string, std::string>> anchors_of(std::string_view page) {
  std::vector<std::map<std::string, std::string>> anchors;
  for (size_t start = 0; (start = page.find('<')) != std::string_view::npos;) {
    page.remove_prefix(start + 1);
    if (page.starts_with("!--")) page.remove_prefix(std::min(page.find("-->"), page.size()));
    if (page.size() < 2 || (page[0] != 'a' && page[0] != 'A') || !trim(page.substr(1, 1)).empty()) continue;
    page.remove_prefix(1);
    anchors.push_back(take_attributes(page));
  }
  return anchors;
}

}  // namespace wheelyard::packaging
