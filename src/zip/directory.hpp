#pragma once

#include <vector>

#include "zip/archive.hpp"

namespace wheelyard::zip {

// Reads and checks the central directory.
std::vector<Entry> read_directory(const ByteSource& file);

// A member's name as UTF-8. Many tools write UTF-8 without saying so; anything else is code page 437.
std::string decode_name(std::string_view raw);

}  // namespace wheelyard::zip
