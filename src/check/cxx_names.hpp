#pragma once

// Reads C++ symbol names, as the Itanium ABI mangles them.

#include <cstddef>
#include <string>
#include <string_view>

#include "base/text/text.hpp"

namespace wheelyard::check {

// Demangled, without default template arguments and ABI tags. Any other name comes back as it is, and so does one
// that would be huge.
std::string readable_name(const std::string& symbol);
// A demangled name without the ABI tags and default template arguments that hardly anyone writes.
std::string without_default_arguments(std::string name);
// Just past the ">" that closes the "<" at `open`.
size_t end_of_arguments(std::string_view text, size_t open);
// A readable name without its return type, template arguments and parameters: what overloads share.
std::string qualified_name(std::string_view readable);
// The leading identifiers of a mangled name, found without demangling: {"torch", "autograd", "deleteNode"}. They end
// at a constructor, an operator or a template's arguments. Empty for a C name.
Strings leading_scopes(std::string_view symbol, size_t most = 32);
// The outermost namespace or class of a symbol; empty for a global, or one of the standard library's.
std::string owning_namespace(std::string_view symbol);
// Whether it involves the std::string or std::list that _GLIBCXX_USE_CXX11_ABI=1 selects.
bool uses_cxx11_abi(std::string_view symbol);

}  // namespace wheelyard::check
