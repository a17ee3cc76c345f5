#pragma once

// Spelling values for a file that people go on to edit. toml++ can write TOML, but sorts keys and has no comments.

#include <string>
#include <string_view>

#include "base/text/text.hpp"
#include "stack/document.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM

// A line of a stack file: both sides are TOML already.
struct Entry {
  std::string key;
  std::string value;
  Origin origin;       // of the option that it comes from
  std::string option;  // that option's name
};

std::string toml_string(std::string_view text);
std::string toml_list(const Strings& items);
// The string alone for a list of one, as the stack file allows.
std::string toml_string_or_list(const Strings& items);
// One part of a dotted key.
std::string toml_key(std::string_view name);

// For a comment or a terminal: control characters become spaces, and what is not UTF-8 question marks.
std::string one_line(std::string_view text);

}  // namespace wheelyard::init
