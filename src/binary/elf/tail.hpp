#pragma once

// Appends the tables that no longer fit in their place to the end of an ELF file. This addition is called the tail.
//
// The tail is loaded by a new segment above all the others, or by the last segment if that already ends the file, as it
// does after an earlier patch. It holds, in order: what was moved to make room for the new program header (see
// "header_room.hpp"), the dynamic section if it grew, and the string table. The strings come last so that a later patch
// can extend them, and because readelf 2.30 needs a byte after the dynamic section.
//
// A segment that is left with nothing in it is dropped (see "spent_segments.hpp"), even by a patch that changes no
// name.

#include "binary/binary.hpp"
#include "binary/elf/image.hpp"

namespace wheelyard::binary::elf {

// The bytes that are to be written over the file.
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

// The file's new content, with every table still at its old place.
struct Draft {
  std::vector<DynamicEntry> dynamic;
  std::vector<Section> sections;
  Overlay overlay;
  std::string added_strings;
};

// Sets the value of every entry with this tag. Returns whether there was one.
bool set_tag(std::vector<DynamicEntry>& entries, uint64_t tag, uint64_t value);

Patched lay_out(const Image& image, Draft draft);

}  // namespace wheelyard::binary::elf
