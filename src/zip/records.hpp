#pragma once

// Encodes the headers and end records of a zip archive.

#include <string>

#include "zip/archive.hpp"

namespace wheelyard::zip {

// Its length depends only on the name and `size`, so it can be written first and corrected after the data.
std::string local_header(const Entry& entry);
std::string central_header(const Entry& entry);
std::string end_records(uint64_t count, uint64_t directory_offset, uint64_t directory_size);

}  // namespace wheelyard::zip
