#pragma once

// Reads YAML into the tree that TOML is read into, with the line of each value.

#include <string>
#include <string_view>

#include "stack/document.hpp"

namespace wheelyard::init {

// The first document, with its aliases replaced by copies. Every scalar has its text. A plain one that is a number or
// null is of the kind `other`. `name` is the file's, for errors.
stack::Node parse_yaml(std::string_view text, const std::string& name);

}  // namespace wheelyard::init
