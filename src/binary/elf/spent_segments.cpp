#include "binary/elf/spent_segments.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include "base/lists.hpp"

namespace wheelyard::binary::elf {
namespace {

constexpr uint64_t max_spent_size = 128 << 20;
constexpr size_t max_searched_segments = 256;  // far more than any linker makes; it bounds the work

bool is_among(const std::vector<Extent>& tables, uint64_t offset) {
  return find_by(tables, &Extent::offset, offset) != nullptr;
}

// patchelf overwrites a table that it moves with "X" or "Z".
std::string_view without_filler(std::string_view bytes) {
  constexpr std::string_view filler("\0XZ", 3);
  const size_t first = bytes.find_first_not_of(filler);
  return first == std::string_view::npos ? "" : bytes.substr(first, bytes.find_last_not_of(filler) + 1 - first);
}

// Tools that add a payload to a binary may give it no section, so only the content can prove that a segment is unused.
bool holds_only_leftovers(const Image& image, const Segment& load) {
  if (load.filesz > max_spent_size) return false;
  std::string bytes = image.read_table(load.offset, load.filesz, "a loaded segment");
  // Since 0.18, patchelf starts its segments with the section headers, and leaves them there when it writes new ones.
  const uint64_t table_size = image.sections.size() * image.header.shentsize;
  if (image.sections.size() > 1 && bytes.size() >= table_size) {
    const auto second = image.codec.decode<Section>(bytes, image.header.shentsize, "a section header");
    const Section* same = find_by(image.sections, &Section::name, second.name);
    if (second.type != 0 && same != nullptr && same->type == second.type) bytes.erase(0, table_size);
  }
  // A string table that was copied and extended leaves its old self behind.
  const std::string_view rest = without_filler(bytes);
  return rest.empty() || without_filler(image.read_strings()).starts_with(rest);
}

}  // namespace

bool has_section(const Image& image, const Segment& load, const std::vector<Extent>& ignored) {
  const Extent addresses{load.vaddr, std::max<uint64_t>(load.memsz, 1)};
  return std::ranges::any_of(image.sections, [&](const Section& section) {
    const bool is_ignored = section.type != sht::nobits && section.size > 0 && is_among(ignored, section.offset);
    return section.is_loaded() && !is_ignored &&
           addresses.overlaps({section.addr, std::max<uint64_t>(section.size, 1)});
  });
}

bool is_spent(const Image& image, const Segment& load, const std::vector<Extent>& leaving) {
  if (load.type != pt::load || image.segments.size() > max_searched_segments || has_section(image, load, leaving))
    return false;
  if (load.memsz == 0) return true;
  if (image.sections.empty() || load.filesz != load.memsz || (load.flags & pf::execute) != 0) return false;
  const Extent content{load.offset, load.filesz};
  if (load.offset == 0 || content.holds({image.header.phoff, 0})) return false;
  const auto points_into_it = [&](const Segment& other) {
    if (other.type == pt::load || other.type == pt::null || other.type == pt::gnu_relro) return false;
    return !is_among(leaving, other.offset) && content.overlaps({other.offset, other.filesz});
  };
  if (std::ranges::any_of(image.segments, points_into_it)) return false;
  // If it has sections, it was made for them, and they all leave.
  return has_section(image, load) || holds_only_leftovers(image, load);
}

}  // namespace wheelyard::binary::elf
