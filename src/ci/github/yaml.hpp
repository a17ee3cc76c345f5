#pragma once

// A YAML document laid out for people: keys in the order given, with comments and blank lines.

#include <string>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::ci {

class Yaml {
 public:
  // An empty mapping, which is written as null.
  Yaml() = default;
  // A string, whatever it looks like.
  Yaml(std::string text);
  Yaml(const char* text) : Yaml(std::string(text)) {}
  // Written as it is: a number, a boolean, or "{}".
  static Yaml literal(std::string text);
  static Yaml number(uint64_t value) { return literal(std::to_string(value)); }
  static Yaml boolean(bool value) { return literal(value ? "true" : "false"); }
  // A list on one line.
  static Yaml row(const Strings& items);

  // These make it a mapping or a list, and return it.
  Yaml& set(const std::string& key, Yaml value);
  // Leaves out an empty string or mapping.
  Yaml& set_if_any(const std::string& key, Yaml value);
  Yaml& add(Yaml item);

  // At the end of a scalar's line.
  Yaml& comment(std::string text);
  // A mapping of scalars goes on one line, if that is short.
  Yaml& compact();
  // A blank line between its members.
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

}  // namespace wheelyard::ci
