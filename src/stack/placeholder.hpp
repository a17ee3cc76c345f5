#pragma once

// The syntax of placeholders, for template.cpp and the writers of scripts.

#include <optional>
#include <string>
#include <string_view>

#include "stack/template.hpp"

namespace wheelyard::stack {

struct Braces {
  std::string_view name;  // "source:torch"
  size_t length = 0;      // with the braces
  bool escaped = false;   // "{{name}}", which stands for "{name}"
};

// The placeholder, or escaped one, that starts at `offset`.
std::optional<Braces> braces_at(std::string_view text, size_t offset);

// Throws if there is none.
const std::string& value_of(std::string_view name, const Placeholders& values);

// The shell variable for the `index`th placeholder that a script uses.
std::string placeholder_variable(std::string_view name, size_t index);
// For a value that cannot be data in its place in a script.
[[noreturn]] void refuse_value(std::string_view name, const std::string& why);

}  // namespace wheelyard::stack
