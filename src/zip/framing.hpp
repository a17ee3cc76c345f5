#pragma once

// What lies around the members' data. pip goes by the central directory, but uv unpacks a wheel as it arrives, by the
// local headers, and refuses one whose two accounts differ.

#include "zip/archive.hpp"

namespace wheelyard::zip {

struct LocalHeader {
  Entry entry;                  // its method, CRC and sizes, the last as they stand in the header
  bool has_descriptor = false;  // the CRC and sizes follow the data instead
  uint64_t extra_size = 0;
  uint64_t data_offset = 0;  // in the archive
};

// Throws unless it is there, has the entry's name and leaves room for the data.
LocalHeader read_local_header(const ByteSource& file, const Entry& entry);

}  // namespace wheelyard::zip
