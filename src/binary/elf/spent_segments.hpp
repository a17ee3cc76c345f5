#pragma once

// Finds the loaded segments that no longer hold anything, so that a patch can drop them.
//
// patchelf gives the tables that it moves a segment of their own, which is left without a section when they move again.
// GNU strip then keeps that segment's address but not its offset, and glibc refuses the file.

#include <vector>

#include "binary/elf/header_room.hpp"

namespace wheelyard::binary::elf {

// Whether a loaded segment holds nothing once the tables in `leaving` have moved out of it.
bool is_spent(const Image& image, const Segment& load, const std::vector<Extent>& leaving);

// Whether a section starts in that loaded segment, other than those in `ignored`.
bool has_section(const Image& image, const Segment& load, const std::vector<Extent>& ignored = {});

}  // namespace wheelyard::binary::elf
