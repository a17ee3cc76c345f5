#pragma once

// Reading and editing a wheel's METADATA and WHEEL files.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::packaging {

// The RFC 822 form of METADATA and WHEEL: fields, then a blank line and a body. Names compare without case. What is
// not edited is written back byte for byte, and new lines end as the file's first does.
class Metadata {
 public:
  // As in Python's email parser, which installers use, the first line that is not a field starts the body.
  static Metadata parse(std::string_view text);
  std::string to_string() const;

  // Values come unfolded and trimmed.
  std::optional<std::string> get(std::string_view name) const;
  Strings get_all(std::string_view name) const;
  // Values with their line breaks, without the indent of continuation lines: for free text such as License.
  Strings get_all_multiline(std::string_view name) const;
  // What follows the blank line.
  std::string_view body() const;

  // These throw on a value with a line break, which would otherwise become further fields.
  // Replaces the first field of that name and removes the others, or adds one.
  void set(std::string_view name, std::string_view value);
  // Adds a field after the last of that name, else after all the others.
  void add(std::string_view name, std::string_view value);
  void remove(std::string_view name);
  // Passes each value of that name to `change`, which returns the new value, or nothing to remove the field.
  void rewrite(std::string_view name, const std::function<std::optional<std::string>(const std::string&)>& change);

 private:
  struct Field {
    std::string key;    // the name in lower case
    std::string lines;  // as in the file
    std::string value() const;
  };

  Field make_field(std::string_view name, std::string_view value) const;

  std::vector<Field> fields_;
  std::string tail_;  // the blank line and the body
  std::string newline_ = "\n";
};

}  // namespace wheelyard::packaging
