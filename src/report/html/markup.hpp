#pragma once

// Builds HTML so that text cannot become markup: every string that is passed as a child or an attribute is escaped.

#include <string>
#include <string_view>
#include <type_traits>

#include "base/text/text.hpp"

namespace wheelyard::report::html {

// Left out if its value is empty.
struct Attribute {
  std::string_view name;
  std::string value;
};

class Html {
 public:
  Html() = default;
  // Does not escape. Use it only for text that is compiled into the program.
  static Html trusted(std::string_view markup) { return Html(markup); }

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  Html& operator+=(std::string_view text) { return *this += trusted(html_escape(text)); }
  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  explicit Html(std::string_view markup) : markup_(markup) {}

  std::string markup_;
};

// An element. `selector` is its name and any classes, as in "td.number.dim". Each part is an Attribute, Html or text.
template <class... Parts>
Html tag(std::string_view selector, const Parts&... parts) {
  const std::string name(selector.substr(0, selector.find('.')));
  std::string start = "<" + name;
  Html content;
  const auto add = [&]<class Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, Attribute>) {
      if (!part.value.empty()) start += " " + std::string(part.name) + "=\"" + html_escape(part.value) + "\"";
    } else {
      content += part;
    }
  };
  if (name != selector) add(Attribute{"class", replace_all(selector.substr(name.size() + 1), ".", " ")});
  (add(parts), ...);
  const bool is_void = name == "meta" || name == "link" || name == "input";
  return Html::trusted(start + ">" + (is_void ? "" : content.markup() + "</" + name + ">"));
}

}  // namespace wheelyard::report::html
