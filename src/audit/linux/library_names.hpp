#pragma once

// Bundling gives a library a new name, so whatever still asks for the old one finds another copy, or none.

#include <string>

#include "binary/binary.hpp"

namespace wheelyard::audit {

// The name before it was bundled: "liba-0123abcd.so.1" gives "liba.so.1". Any other name is returned as it is.
std::string name_without_hash(const std::string& file_name);
// Whether the file is a bundled copy of the library that is asked for as `name`. Its version may be longer.
bool is_renamed_copy(const std::string& file_name, const std::string& name);
// Whether `name` extends the library's own, as "libnvrtc-builtins.so.12.4" does "libnvrtc-0123abcd.so.12".
bool is_named_after(const std::string& name, const std::string& library);

bool calls_dlopen(const binary::Binary& binary);

}  // namespace wheelyard::audit
