#pragma once

// Finds the names of types in symbols, and spells them so that they match those in debug data.

#include <string>
#include <string_view>
#include <vector>

namespace wheelyard::check {

inline bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
}

// GCC, Clang and the demangler each spell a type in their own way. This form has no qualifiers, no default arguments of
// the standard library, and one name for each arithmetic type.
std::string canonical_type_name(std::string_view name);
// "c10::ArrayRef" for "c10::ArrayRef<long>".
std::string without_template_arguments(std::string_view name);
// "c10" for "c10::ArrayRef<long>"; empty for a global name.
std::string outermost_scope(std::string_view name);

struct NameInSymbol {
  std::string name;
  bool is_surely_type = false;  // otherwise it may be a namespace or a variable
};

// Each name in a symbol that may be a type: its scopes, its parameters and its template arguments, at any depth.
std::vector<NameInSymbol> names_in_symbol(const std::string& symbol);

}  // namespace wheelyard::check
