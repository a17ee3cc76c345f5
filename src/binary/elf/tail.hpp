#pragma once

// Placing what no longer fits, at the end of the file.
//
// The tail is loaded by a new segment above all the others, or by the last one if that already ends the file, as it
// does after an earlier patch. In order, it holds whatever made room for the new program header (see
// "header_room.hpp"), the dynamic section if it outgrew its place, and the string table. The strings come last so that
// a later patch can simply add to them, and because readelf 2.30 wants a byte after the dynamic section.

#include "binary/binary.hpp"
#include "binary/elf/image.hpp"
#include "binary/elf/overlay.hpp"

namespace wheelyard::binary::elf {

// The file's new content, with every table still at its old place.
struct Draft {
  std::vector<DynamicEntry> dynamic;
  std::vector<Section> sections;
  Overlay overlay;
  std::string added_strings;
};

// Gives every entry with this tag the value, and says whether there was one.
bool set_tag(std::vector<DynamicEntry>& entries, uint64_t tag, uint64_t value);

Patched lay_out(const Image& image, Draft draft);

}  // namespace wheelyard::binary::elf
