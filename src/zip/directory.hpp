#pragma once

// Finds, reads and checks the central directory of a zip archive.

#include <vector>

#include "zip/archive.hpp"

namespace wheelyard::zip {

std::vector<Entry> read_directory(const ByteSource& file);

// What uv refuses at the archive's end, such as a second archive after it. Empty if nothing.
std::string end_record_fault(const ByteSource& file);
// The entries that `read_directory` accepts and an installer does not.
std::vector<std::string> central_header_faults(const ByteSource& file, size_t max_faults);
// What installers accept, but a server that wants only one way to read an archive does not: data descriptors, comments
// on members, and padding after the end record. Each continues a sentence about the archive.
std::vector<std::string> ambiguous_parts(const Archive& archive);
// Reads the real value of each field of `entry` that holds the marker `in_zip64`.
void read_zip64_extra(std::string_view extra, Entry& entry);

// A member's name as UTF-8. Many tools write UTF-8 without saying so; anything else is code page 437.
std::string decode_name(std::string_view raw);

}  // namespace wheelyard::zip
