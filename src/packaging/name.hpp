#pragma once

// The names of projects: which are valid, and their normal forms.

#include <string>
#include <string_view>

namespace wheelyard::packaging {

// Letters, digits and "-_.", starting and ending with a letter or digit (PEP 508).
bool is_valid_name(std::string_view name);
// The form in which names compare, and which index URLs use: "Foo_.Bar" gives "foo-bar" (PEP 503).
std::string normalize_name(std::string_view name);
// The form in file and folder names of a wheel: "Foo-Bar" gives "foo_bar".
std::string escape_name(std::string_view name);

}  // namespace wheelyard::packaging
