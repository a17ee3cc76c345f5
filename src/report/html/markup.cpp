#include "report/html/markup.hpp"

#include "base/text/text.hpp"

namespace wheelyard::report::html {

Html Html::trusted(std::string_view markup) {
  Html html;
  html.markup_ = markup;
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Html& Html::operator+=(std::string_view text) {
  markup_ += html_escape(text);
  return *this;
}

Element::Element(std::string_view selector) : name_(selector.substr(0, selector.find('.'))) {
  if (name_.size() < selector.size()) add({"class", replace_all(selector.substr(name_.size() + 1), ".", " ")});
}

void Element::add(const Attribute& attribute) {
  if (attribute.value.empty()) return;
  attributes_ += " " + std::string(attribute.name) + "=\"" + html_escape(attribute.value) + "\"";
}

Html Element::close() const {
  const std::string start = "<" + name_ + attributes_ + ">";
  const bool is_void = name_ == "meta" || name_ == "link" || name_ == "input";
  return Html::trusted(is_void ? start : start + content_.markup() + "</" + name_ + ">");
}

}  // namespace wheelyard::report::html
