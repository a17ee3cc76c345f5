#pragma once

// Collects the bytes that are to be written over an ELF file, and turns them into a Patch.

#include <map>

#include "base/patch.hpp"

namespace wheelyard::binary::elf {

class Overlay {
 public:
  // Does nothing if `bytes` equal `old`, which is what the file has there now.
  void write(uint64_t offset, std::string_view bytes, std::string_view old = {});
  // For a table that moves: applies the writes within it to `copy`, and drops them from the overlay.
  void move_into(uint64_t offset, std::string& copy);
  // Throws if two writes overlap.
  Patch to_patch() const;

 private:
  std::multimap<uint64_t, std::string> writes_;
};

}  // namespace wheelyard::binary::elf
