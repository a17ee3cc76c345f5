#include "base/text/markup.hpp"

#include <fmt/core.h>
#include <libxml/HTMLparser.h>
#include <libxml/parser.h>
#include <utf8.h>

#include <climits>
#include <memory>
#include <mutex>
#include <new>

#include "base/error.hpp"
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
  std::vector<HtmlAttributes> anchors;
  const MarkupParser parser = new_markup_parser(htmlNewParserCtxt);
  // With this callback alone no tree is built, which saves memory and avoids the tree's limit on depth.
  *parser->sax = {};
  parser->userData = &anchors;
  parser->sax->startElement = [](void* found, const xmlChar* name, const xmlChar** pairs) noexcept {
    if (from_libxml(name) != "a") return;
    HtmlAttributes& attributes = static_cast<std::vector<HtmlAttributes>*>(found)->emplace_back();
    for (; pairs != nullptr && pairs[0] != nullptr; pairs += 2)
      attributes[from_libxml(pairs[0])] = from_libxml(pairs[1]);
  };
  htmlCtxtReadMemory(parser.get(), text.data(), markup_size(text), nullptr, "UTF-8", markup_options | XML_PARSE_HUGE);
  return anchors;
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
