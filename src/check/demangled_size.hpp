#pragma once

// Estimates how long a mangled C++ name is once it is demangled. The C++ library's demangler has no limit on that, and
// cannot be stopped.

#include <cstdint>
#include <optional>
#include <string_view>

namespace wheelyard::check {

// Roughly in characters, and rather too many. It takes linear time. Nothing if the symbol is not a mangled name.
std::optional<uint64_t> demangled_size(std::string_view symbol);

}  // namespace wheelyard::check
