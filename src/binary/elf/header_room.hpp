#pragma once

// Finds room for one more program header without moving the table.
//
// A moved table breaks `strip`, and kernels before 5.18 unless the file is padded. So what follows the table is moved
// instead. Notes, the interpreter's path and the loader's tables can move, because they are only found through headers.
// Code and data cannot.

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
  std::vector<Extent> evicted;  // what must move, ascending; without the string table, which moves anyway
  bool evicts_dynamic = false;
};

// Nothing if something that cannot move is in the way.
std::optional<HeaderRoom> find_header_room(const Image& image);

}  // namespace wheelyard::binary::elf
