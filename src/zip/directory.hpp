#pragma once

#include <vector>

#include "zip/archive.hpp"

namespace wheelyard::zip {

// Reads and checks the central directory.
std::vector<Entry> read_directory(const ByteSource& file);

// Whether anything but zeros follows the end record, or a second archive the first.
bool has_trailing_bytes(const ByteSource& file);
// Replaces each of the entry's fields that says that its value is in the ZIP64 field.
void read_zip64_extra(std::string_view extra, Entry& entry);

// A member's name as UTF-8. Many tools write UTF-8 without saying so; anything else is code page 437.
std::string decode_name(std::string_view raw);

}  // namespace wheelyard::zip
