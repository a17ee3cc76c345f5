#pragma once

// Room for one more program header, where the table is now.
//
// The table could be moved instead, but `strip` cannot cope with that, nor can kernels before 5.18 unless the file is
// padded. So what follows it is moved: notes, the interpreter's path and the loader's tables, which are only ever
// found through headers and can be anywhere. Code and data never are.

#include <optional>
#include <vector>

#include "binary/elf/image.hpp"

namespace wheelyard::binary::elf {

struct Extent {
  uint64_t offset;
  uint64_t size;

  uint64_t end() const { return offset + size; }
  bool overlaps(const Extent& other) const {
    return size > 0 && other.size > 0 && offset < other.end() && other.offset < end();
  }
  bool holds(const Extent& other) const {
    return offset <= other.offset && other.offset < end() && other.size <= end() - other.offset;
  }
};

struct HeaderRoom {
  size_t segment;               // the loaded segment that holds the table, which may have to grow with it
  std::vector<Extent> evicted;  // ascending; the string table is not among them, since it moves anyway
  bool evicts_dynamic = false;
};

// Nothing if something that cannot move is in the way.
std::optional<HeaderRoom> find_header_room(const Image& image);

}  // namespace wheelyard::binary::elf
