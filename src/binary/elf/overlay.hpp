#pragma once

#include <map>

#include "base/patch.hpp"

namespace wheelyard::binary::elf {

// Bytes to be written over a file, each run at its offset.
class Overlay {
 public:
  // Only what differs from `old`, the bytes now there, is noted.
  void write(uint64_t offset, std::string_view bytes, std::string_view old = {});
  // Applies the writes within a range to a copy of it, and forgets them: the range is moving.
  void move_into(uint64_t offset, std::string& copy);
  // Throws if two writes overlap.
  Patch to_patch() const;

 private:
  std::multimap<uint64_t, std::string> writes_;
};

}  // namespace wheelyard::binary::elf
