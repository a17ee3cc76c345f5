#pragma once

// The local header and data descriptor around each member's data. pip reads only the central directory. uv unpacks a
// wheel while it downloads, from the local headers, and refuses it if they disagree with the central directory.

#include "zip/archive.hpp"

namespace wheelyard::zip {

struct LocalHeader {
  Entry entry;                  // only its method, time, CRC and sizes; ZIP64 sizes are not resolved
  bool has_descriptor = false;  // the CRC and sizes follow the data instead
  uint64_t extra_size = 0;
  uint64_t data_offset = 0;  // in the archive
};

// Throws unless the header exists, has the entry's name and leaves room for the data.
LocalHeader read_local_header(const ByteSource& file, const Entry& entry);

}  // namespace wheelyard::zip
