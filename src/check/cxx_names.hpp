#pragma once

// Reads C++ symbol names, as the Itanium ABI mangles them, and compares them for messages.

#include <string>
#include <string_view>

#include "base/text/text.hpp"

namespace wheelyard::check {

// Demangled, without default template arguments and ABI tags. Any other name comes back as it is.
std::string readable_name(const std::string& symbol);
// A readable name without its return type, template arguments and parameters: what overloads share.
std::string qualified_name(std::string_view readable);
// The leading identifiers of a mangled name, found without demangling: {"torch", "autograd", "deleteNode"}. They end
// at a constructor, an operator or a template's arguments. Empty for a C name.
Strings leading_scopes(std::string_view symbol);
// The outermost namespace or class of a symbol; empty for a global, or one of the standard library's.
std::string owning_namespace(std::string_view symbol);
// Whether it involves the std::string or std::list that _GLIBCXX_USE_CXX11_ABI=1 selects.
bool uses_cxx11_abi(std::string_view symbol);

// A line of carets under the part of `text` that differs from `other`.
std::string mark_difference(std::string_view text, std::string_view other);
// How many characters two names share at the start and at the end.
size_t shared_end_length(std::string_view a, std::string_view b);

}  // namespace wheelyard::check
