#pragma once

// Writes TOML values and keys for a file that people will edit. toml++ can write TOML too, but it sorts keys and has no
// comments.

#include <string>
#include <string_view>

#include "base/text/text.hpp"
#include "stack/document.hpp"

namespace wheelyard::init {

// One `key = value` of a stack file. Both sides are TOML text already.
struct KeyValue {
  std::string key;
  std::string value;
  stack::Origin origin;  // of the option that it comes from
  std::string option;    // that option's name
};

std::string toml_string(std::string_view text);
std::string toml_list(const Strings& items);
// The string alone for a list of one, as the stack file allows.
std::string toml_string_or_list(const Strings& items);
// One part of a dotted key.
std::string toml_key(std::string_view name);

// Makes text safe for a comment or a terminal: control characters become spaces, and in text that is not UTF-8, bytes
// above ASCII become question marks.
std::string one_line(std::string_view text);

}  // namespace wheelyard::init
