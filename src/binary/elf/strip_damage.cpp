// A strip program copies the content of each section, but lays out the segments anew, and gets that wrong for some
// files that another tool has edited. So the headers alone tell whether the result loads as the original did.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "binary/elf/elf.hpp"
#include "binary/elf/spent_segments.hpp"

namespace wheelyard::binary::elf {
namespace {

// The segment that puts all of the section's content at its address.
const Segment* segment_that_loads(const Image& image, const Section& section) {
  return find_first(image.segments, [&](const Segment& load) {
    if (load.type != pt::load) return false;
    const Extent addresses{section.addr, section.size};
    if (section.type == sht::nobits) return Extent{load.vaddr, load.memsz}.holds(addresses);
    return Extent{load.vaddr, image.mapped_size(load)}.holds(addresses) &&
           section.offset - load.offset == section.addr - load.vaddr;
  });
}

std::string lost_section(const Image& before, const Image& after) {
  std::multimap<uint64_t, const Section*> by_address;
  for (const Section& section : after.sections) {
    if (section.is_loaded()) by_address.emplace(section.addr, &section);
  }
  for (const Section& section : before.sections) {
    // Strip programs merge notes.
    if (!section.is_loaded() || section.size == 0 || section.type == sht::note) continue;
    const Segment* old_load = segment_that_loads(before, section);
    if (old_load == nullptr) continue;
    const auto [first, last] = by_address.equal_range(section.addr);
    const auto is_the_same = [&](const auto& entry) {
      const Section& now = *entry.second;
      const Segment* load = now.size == section.size ? segment_that_loads(after, now) : nullptr;
      return load != nullptr && (load->flags & old_load->flags) == old_load->flags;
    };
    if (std::none_of(first, last, is_the_same))
      return fmt::format("the section at address {:#x} is no longer loaded as it was", section.addr);
  }
  return "";
}

std::string lost_segment(const Image& before, const Image& after) {
  for (const Segment& segment : before.segments) {
    const bool is_payload = segment.type == pt::load && segment.offset != 0 && !has_section(before, segment) &&
                            !Extent{segment.offset, segment.filesz}.holds({before.header.phoff, 0}) &&
                            !is_spent(before, segment, {});
    if (is_payload) return fmt::format("the segment at address {:#x} has no section, so it is emptied", segment.vaddr);
    if (segment.memsz == 0 || !contains(std::array{pt::dynamic, pt::tls, pt::gnu_eh_frame}, segment.type)) continue;
    const Segment* now = after.find_segment(segment.type);
    if (now == nullptr || now->vaddr != segment.vaddr || now->memsz == 0)
      return fmt::format("the program header for address {:#x} is lost", segment.vaddr);
  }
  // A program finds itself in memory by this header.
  const Segment* table = after.find_segment(pt::phdr);
  const auto loads_table = [&](const Segment& load) {
    return load.type == pt::load && Extent{load.vaddr, load.filesz}.holds({table->vaddr, table->filesz}) &&
           after.header.phoff - load.offset == table->vaddr - load.vaddr;
  };
  if (table != nullptr && std::ranges::none_of(after.segments, loads_table))
    return "the program headers are no longer loaded";
  return "";
}

}  // namespace

std::string strip_damage(const ByteSource& original, const ByteSource& stripped) {
  const Image before(original);
  const Image after(stripped);
  const std::string damage = lost_section(before, after);
  return damage.empty() ? lost_segment(before, after) : damage;
}

}  // namespace wheelyard::binary::elf
