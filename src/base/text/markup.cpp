#include "base/text/markup.hpp"

#include <fmt/core.h>
#include <libxml/HTMLparser.h>
#include <libxml/parser.h>
#include <utf8.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "base/error.hpp"
#include "base/limit.hpp"
#include "base/text/text.hpp"

namespace wheelyard {
namespace {

// The HTML parser takes these flags too.
constexpr int markup_options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_IGNORE_ENC;

using MarkupParser = std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)>;

MarkupParser new_markup_parser(xmlParserCtxt* (*create)()) {
  // Before libxml2 2.11, two threads must not run its start-up at the same time.
  static std::once_flag started;
  std::call_once(started, xmlInitParser);
  MarkupParser parser(create(), xmlFreeParserCtxt);
  if (!parser) throw std::bad_alloc();
  return parser;
}

int markup_size(std::string_view text) {
  if (text.size() > INT_MAX) throw Error("a page of " + human_size(text.size()) + " is too large to parse");
  return static_cast<int>(text.size());
}

// libxml2 compares each attribute of a tag with all those before it.
void check_attribute_counts(std::string_view text, std::string_view what) {
  constexpr size_t max_attributes = 2000;
  size_t count = 0;  // 0 outside a tag
  char quote = 0;
  char last = ' ';
  bool after_space = false;
  for (const char c : text) {
    if (count == 0) {
      count = last == '<' && is_letter_or_digit(c) ? 1 : 0;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
      after_space = true;
    } else if (static_cast<unsigned char>(c) <= ' ') {
      after_space = true;
      continue;
    } else if (c == '>') {
      count = 0;
    } else if (last == '=') {
      quote = c == '"' || c == '\'' ? c : '\0';
      after_space = false;
    } else if (std::exchange(after_space, false) && c != '=' && ++count > max_attributes + 1) {
      throw limit_error(fmt::format("{} has a tag with more than {} attributes", what, max_attributes));
    }
    last = c;
  }
}

// libxml2 searches all open elements for each end tag and each <body>, so the more there are, the fewer may be open.
size_t max_open_elements(std::string_view page) {
  constexpr size_t max_comparisons = 500'000'000;
  constexpr size_t always_allowed = 256;
  size_t searches = 1;
  for (size_t at = page.find('<'); at < page.size(); at = page.find('<', at + 1)) {
    searches += page.substr(at).starts_with("</") || to_lower(page.substr(at, 5)) == "<body" ? 1 : 0;
  }
  return std::max(always_allowed, max_comparisons / searches);
}

std::string from_libxml(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// The recursion is bounded, because libxml2 refuses a document that is more than 256 elements deep.
XmlElement copy_xml_element(const xmlNode& node) {
  XmlElement element{from_libxml(node.name)};
  for (const xmlNode* child = node.children; child != nullptr; child = child->next) {
    if (child->type == XML_ELEMENT_NODE) element.children.push_back(copy_xml_element(*child));
    if (child->type == XML_TEXT_NODE) element.text += from_libxml(child->content);
  }
  return element;
}

}  // namespace

std::vector<HtmlAttributes> html_anchors(std::string_view page) {
  // Some versions of libxml2 stop at a byte that is not UTF-8, and others read the rest as Latin-1. The newline is
  // added because utfcpp 3 throws if the text ends in the middle of a character.
  const std::string text = utf8::replace_invalid(std::string(page) + "\n");
  check_attribute_counts(text, "the page");
  const MarkupParser parser = new_markup_parser(htmlNewParserCtxt);
  struct Reading {
    xmlParserCtxt* parser;
    size_t max_open;
    size_t open = 0;
    bool is_too_deep = false;
    std::vector<HtmlAttributes> anchors;
  } reading{parser.get(), max_open_elements(text)};
  // With these callbacks alone no tree is built, which saves memory and avoids the tree's limit on depth.
  *parser->sax = {};
  parser->userData = &reading;
  parser->sax->endElement = [](void* data, const xmlChar*) noexcept {
    size_t& open = static_cast<Reading*>(data)->open;
    if (open > 0) --open;
  };
  parser->sax->startElement = [](void* data, const xmlChar* name, const xmlChar** pairs) noexcept {
    Reading& state = *static_cast<Reading*>(data);
    if (++state.open > state.max_open) {
      state.is_too_deep = true;
      return xmlStopParser(state.parser);
    }
    if (from_libxml(name) != "a") return;
    HtmlAttributes& attributes = state.anchors.emplace_back();
    for (; pairs != nullptr && pairs[0] != nullptr; pairs += 2)
      attributes[from_libxml(pairs[0])] = from_libxml(pairs[1]);
  };
  htmlCtxtReadMemory(parser.get(), text.data(), markup_size(text), nullptr, "UTF-8", markup_options | XML_PARSE_HUGE);
  if (reading.is_too_deep) {
    throw limit_error(fmt::format("the page leaves more than {} elements open", reading.max_open));
  }
  return std::move(reading.anchors);
}

std::string html_title(std::string_view page) {
  constexpr size_t longest_head = 16 << 10;
  const std::string text = utf8::replace_invalid(std::string(page.substr(0, longest_head)) + "\n");
  const MarkupParser parser = new_markup_parser(htmlNewParserCtxt);
  const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
      htmlCtxtReadMemory(parser.get(), text.data(), markup_size(text), nullptr, "UTF-8", markup_options), xmlFreeDoc);
  const xmlNode* root = document ? xmlDocGetRootElement(document.get()) : nullptr;
  return root == nullptr ? "" : std::string(trim(copy_xml_element(*root).text_of("title")));
}

std::vector<const XmlElement*> XmlElement::find_all(std::string_view element_name) const {
  std::vector<const XmlElement*> found;
  for (const XmlElement& child : children) {
    if (child.name == element_name) found.push_back(&child);
    append(found, child.find_all(element_name));
  }
  return found;
}

std::string XmlElement::text_of(std::string_view element_name) const {
  const auto found = find_all(element_name);
  return found.empty() ? "" : found.front()->text;
}

XmlElement parse_xml(std::string_view text, std::string_view what) {
  check_attribute_counts(text, what);
  const MarkupParser parser = new_markup_parser(xmlNewParserCtxt);
  parser->sax->internalSubset = [](void* self, const xmlChar*, const xmlChar*, const xmlChar*) {
    xmlStopParser(static_cast<xmlParserCtxt*>(self));
  };
  const std::string trimmed(trim(text));  // S3 sends white space to keep the connection open while it works
  const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
      xmlCtxtReadMemory(parser.get(), trimmed.c_str(), markup_size(trimmed), nullptr, "UTF-8",
                        markup_options | XML_PARSE_NOCDATA),
      xmlFreeDoc);
  if (const xmlNode* root = xmlDocGetRootElement(document.get())) return copy_xml_element(*root);
  // The later lines of libxml2's message quote the document, which may hold secrets.
  const xmlError* error = xmlCtxtGetLastError(parser.get());
  const std::string cause = error != nullptr && error->message != nullptr
                                ? fmt::format("line {}: {}", error->line, error->message)
                                : "it is empty, or has a DOCTYPE";
  throw Error(fmt::format("{} is not valid XML: {}", what, cause.substr(0, cause.find('\n'))));
}

}  // namespace wheelyard
