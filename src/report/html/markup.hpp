#pragma once

// Builds HTML so that text cannot become markup: every string that is passed as a child or an attribute is escaped.

#include <string>
#include <string_view>

namespace wheelyard::report::html {

// Left out if its value is empty.
struct Attribute {
  std::string_view name;
  std::string value;
};

class Html {
 public:
  // Does not escape. Use it only for text that is compiled into the program.
  static Html trusted(std::string_view markup);

  Html& operator+=(const Html& more);
  Html& operator+=(std::string_view text);
  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

class Element {
 public:
  // `selector` is the name and any classes, as in "td.number.dim".
  explicit Element(std::string_view selector);

  void add(const Attribute& attribute);
  void add(const Html& child) { content_ += child; }
  void add(std::string_view text) { content_ += text; }
  Html close() const;

 private:
  std::string name_;
  std::string attributes_;
  Html content_;
};

// Each part is an Attribute, an Html or text.
template <class... Parts>
Html tag(std::string_view selector, const Parts&... parts) {
  Element element(selector);
  (element.add(parts), ...);
  return element.close();
}

}  // namespace wheelyard::report::html
