#pragma once

// Reading HTML and XML with libxml2. Both are taken to be UTF-8, and neither can make the parser open a file or a URL.
// Safe to call from any thread.

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace wheelyard {

// By name in lower case, with character references decoded. An attribute without a value is empty.
using HtmlAttributes = std::map<std::string, std::string>;

// The attributes of each <a> element. As in a browser, malformed HTML is not an error.
std::vector<HtmlAttributes> html_anchors(std::string_view page);

// The text of the <title>, if the page has one near its start.
std::string html_title(std::string_view page);

struct XmlElement {
  std::string name;  // without a namespace prefix
  std::string text;  // the text directly inside it
  std::vector<XmlElement> children;

  // The elements with that name at any depth below this one, in document order.
  std::vector<const XmlElement*> find_all(std::string_view element_name) const;
  // The text of the first of those; empty if there is none.
  std::string text_of(std::string_view element_name) const;
};

// Returns the root element. Throws an Error that names `what` if the text is not well-formed, or if it has a DOCTYPE,
// which could declare entities.
XmlElement parse_xml(std::string_view text, std::string_view what);

}  // namespace wheelyard
