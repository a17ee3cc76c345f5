#include "binary/elf/header_room.hpp"

#include <algorithm>
#include <array>

#include "base/text/text.hpp"

namespace wheelyard::binary::elf {
namespace {

// Ascending and disjoint. A segment of several notes is one extent, so it moves whole.
std::vector<Extent> movable_extents(const Image& image) {
  std::vector<Extent> found;
  for (const Segment& segment : image.segments) {
    if (contains(std::array{pt::interp, pt::note, pt::gnu_property}, segment.type))
      found.push_back({segment.offset, segment.filesz});
  }
  constexpr std::array types = {sht::note,   sht::hash,    sht::gnu_hash, sht::dynsym,
                                sht::versym, sht::verneed, sht::verdef};
  for (const Section& section : image.sections) {
    if (section.is_loaded() && contains(types, section.type)) found.push_back({section.offset, section.size});
  }
  if (image.sections.empty()) {
    const auto add = [&](uint64_t address, uint64_t size) {
      found.push_back({image.offset_of(address, "a loader's table"), size});
    };
    if (const auto at = image.tag(dt::hash)) add(*at, image.measure_hash(*at).size);
    if (const auto at = image.tag(dt::gnu_hash)) add(*at, image.measure_gnu_hash(*at).size);
    if (const auto at = image.tag(dt::symtab)) add(*at, image.symbol_count() * image.codec.size<SymbolEntry>());
    if (const auto at = image.tag(dt::versym)) add(*at, image.symbol_count() * 2);
  }
  std::erase_if(
      found, [&](const Extent& extent) { return extent.size == 0 || !Extent{0, image.source.size()}.holds(extent); });
  std::ranges::sort(found, {}, &Extent::offset);
  std::vector<Extent> merged;
  for (const Extent& extent : found) {
    if (merged.empty() || !merged.back().overlaps(extent)) merged.push_back(extent);
    merged.back().size = std::max(merged.back().end(), extent.end()) - merged.back().offset;
  }
  return merged;
}

// With section headers, bytes in no section are free. Without them, only padding between known tables is.
bool is_free_after_moving(const Image& image, const Extent& wanted, std::vector<Extent> moving) {
  if (image.sections.empty()) {
    constexpr uint64_t max_padding = 7;
    std::ranges::sort(moving, {}, &Extent::offset);
    uint64_t free_up_to = wanted.offset;
    for (const Extent& extent : moving) {
      if (extent.offset <= free_up_to + max_padding) free_up_to = std::max(free_up_to, extent.end());
    }
    const auto follows_padding = [&](const Extent& next) {
      return next.offset >= wanted.end() && next.offset <= free_up_to + max_padding;
    };
    return free_up_to >= wanted.end() || std::ranges::any_of(movable_extents(image), follows_padding);
  }
  const auto stays_in_the_way = [&](const Section& section) {
    const Extent extent{section.offset, section.type == sht::nobits ? 0 : section.size};
    if (std::ranges::any_of(moving, [&](const Extent& other) { return other.holds(extent); })) return false;
    return extent.overlaps(wanted) ||
           std::ranges::any_of(moving, [&](const Extent& other) { return other.overlaps(extent); });
  };
  return std::ranges::none_of(image.sections, stays_in_the_way) &&
         !wanted.overlaps({image.header.shoff, image.sections.size() * image.header.shentsize});
}

// Whether the segment already loads `wanted`, or can grow to do so without running into another.
bool can_segment_cover(const Image& image, const Segment& load, const Extent& wanted) {
  if (Extent{load.offset, load.filesz}.holds(wanted)) return true;
  const Extent addresses{load.vaddr + (wanted.offset - load.offset), wanted.size};
  const auto collides = [&](const Segment& other) {
    return &other != &load && other.type == pt::load &&
           (wanted.overlaps({other.offset, other.filesz}) || addresses.overlaps({other.vaddr, other.memsz}));
  };
  return load.filesz == load.memsz && wanted.end() <= image.source.size() &&
         std::ranges::none_of(image.segments, collides);
}

}  // namespace

std::optional<HeaderRoom> find_header_room(const Image& image) {
  const Extent table{image.header.phoff, image.segments.size() * image.header.phentsize};
  const Extent wanted{table.end(), image.header.phentsize};
  const auto load = std::ranges::find_if(image.segments, [&](const Segment& segment) {
    return segment.type == pt::load && Extent{segment.offset, segment.filesz}.holds(table);
  });
  if (load == image.segments.end() || !can_segment_cover(image, *load, wanted)) return std::nullopt;

  HeaderRoom room{static_cast<size_t>(load - image.segments.begin())};
  for (const Extent& extent : movable_extents(image)) {
    if (!extent.overlaps(wanted)) continue;
    if (extent.overlaps(table) || !Extent{load->offset, load->filesz}.holds(extent)) return std::nullopt;
    room.evicted.push_back(extent);
  }
  std::vector<Extent> moving = room.evicted;
  const Segment& dynamic = *image.find_segment(pt::dynamic);
  room.evicts_dynamic = wanted.overlaps({dynamic.offset, dynamic.filesz});
  if (room.evicts_dynamic) moving.push_back({dynamic.offset, dynamic.filesz});
  const Extent strings{image.offset_of(*image.tag(dt::strtab), "the dynamic string table"), *image.tag(dt::strsz)};
  if (strings.overlaps(wanted)) moving.push_back(strings);
  return is_free_after_moving(image, wanted, moving) ? std::optional(room) : std::nullopt;
}

}  // namespace wheelyard::binary::elf
