#pragma once

// The syntax of placeholders, for template.cpp and shell_script.cpp.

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

}  // namespace wheelyard::stack
