#pragma once

// Writes YAML for people to read: keys stay in the order given, with comments and blank lines.

#include <string>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::ci::github {

class Yaml {
 public:
  // An empty mapping, which is written as null.
  Yaml() = default;
  // A string. It is quoted if it would read as another type.
  Yaml(std::string text) : kind_(Kind::string), text_(std::move(text)) {}
  Yaml(const char* text) : Yaml(std::string(text)) {}
  // Text that is written without quotes: a number, a boolean, or "{}".
  static Yaml literal(std::string text);
  static Yaml number(uint64_t value) { return literal(std::to_string(value)); }
  static Yaml boolean(bool value) { return literal(value ? "true" : "false"); }
  // A list in the form [a, b].
  static Yaml flow_list(const Strings& items);

  // These make the node a mapping or a list, and return it for chaining.
  Yaml& set(const std::string& key, Yaml value);
  // Does nothing if the value is an empty string or mapping.
  Yaml& set_if_any(const std::string& key, Yaml value);
  Yaml& add(Yaml item);

  // Puts a comment at the end of a scalar's line.
  Yaml& comment(std::string text);
  // Writes a mapping of scalars on one line, if it fits.
  Yaml& compact();
  // Puts a blank line between the members.
  Yaml& spaced();

  bool empty() const { return text_.empty() && children_.empty(); }
  std::string to_string() const;

 private:
  enum class Kind { string, literal, mapping, list };

  void write_members(std::string& out, size_t indent, bool starts_inline) const;
  std::string one_line() const;
  void write_value(std::string& out, size_t indent) const;

  Kind kind_ = Kind::mapping;
  std::string key_;
  std::string text_;
  std::string comment_;
  bool spaced_ = false;
  bool compact_ = false;
  std::vector<Yaml> children_;
};

}  // namespace wheelyard::ci::github
