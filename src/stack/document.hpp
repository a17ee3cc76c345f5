#pragma once

// TOML as a plain tree that remembers the line of each value, for error messages. Only document.cpp includes toml++.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::stack {

// Where a value comes from: a line of a file, or a flag.
struct Origin {
  std::string name;
  uint32_t line = 0;

  std::string to_string() const;
  // An error that reads "FILE:LINE: message". The place is its context, so `cause` gives the message alone.
  UsageError error(const std::string& message, std::string hint = {}) const;
};

struct Node {
  // `other` is a float, a date or a time, which no key takes.
  enum class Kind { string, integer, boolean, other, array, table };

  Kind kind = Kind::table;
  Origin origin;
  std::string key;   // its name in its table
  std::string text;  // a string's value; any other scalar as it is written
  int64_t integer = 0;
  bool boolean = false;
  std::vector<Node> children;  // in the file's order

  const Node* child(std::string_view name) const;
  // A string, or each string of an array.
  Strings strings() const;
};

// Ignores a byte-order mark, and reads CRLF as LF. `name` is the file's, for errors.
Node parse_document(std::string_view text, const std::string& name);
// One TOML value, if the text is one.
std::optional<Node> parse_value(std::string_view text, const Origin& origin);

}  // namespace wheelyard::stack
