#pragma once

// Finds, reads and checks the central directory of a zip archive.

#include <vector>

#include "zip/archive.hpp"

namespace wheelyard::zip {

std::vector<Entry> read_directory(const ByteSource& file);

// Whether anything but zeros follows the end record, such as a second archive.
bool has_trailing_bytes(const ByteSource& file);
// Reads the real value of each field of `entry` that holds the marker `in_zip64`.
void read_zip64_extra(std::string_view extra, Entry& entry);

// A member's name as UTF-8. Many tools write UTF-8 without saying so; anything else is code page 437.
std::string decode_name(std::string_view raw);

}  // namespace wheelyard::zip
