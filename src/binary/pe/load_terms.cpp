#include "binary/pe/load_terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace wheelyard::binary::pe {
namespace {

uint32_t version_from(uint64_t first, uint64_t second) {
  return (first << 16) | (std::min<uint64_t>(second, 0xff) << 8);
}

// Resources are a tree with three levels: the type, the name and the language.
uint32_t read_file_version(Image& image) {
  constexpr std::string_view what = "the version resource";
  constexpr uint64_t type_version = 16;
  constexpr uint64_t is_folder = 0x80000000;
  const uint64_t root = image.directory(Table::resources).address;
  if (root == 0) return 0;
  const auto number = [&](uint64_t address, uint64_t width) {
    return decode_uint(image.read_at(address, width, what));
  };
  const uint64_t end = root + 16 + 8 * (number(root + 12, 2) + number(root + 14, 2));
  uint64_t entry = root + 16;
  while (entry < end && number(entry, 4) != type_version) entry += 8;
  if (entry == end) return 0;
  for (int level = 0; level < 2; ++level) entry = root + (number(entry + 4, 4) & ~is_folder) + 16;
  // VS_FIXEDFILEINFO follows three lengths and the key "VS_VERSION_INFO".
  const uint64_t fixed = number(root + number(entry + 4, 4), 4) + 40;
  return number(fixed, 4) == 0xfeef04bd ? version_from(number(fixed + 10, 2), number(fixed + 8, 2)) : 0;
}

// The loader does not read resources, so damage there is no fault of the file.
uint32_t file_version(Image& image) {
  try {
    return read_file_version(image);
  } catch (const Error&) {
    return 0;
  }
}

// Wine is more lenient here than Windows, which says "not a valid Win32 application".
std::optional<std::string> layout_fault(const Image& image) {
  constexpr uint64_t max_image_size = uint64_t{2} << 30;
  if (image.image_size >= max_image_size)
    return fmt::format("takes {} of memory, and an image must stay below 2 GiB", human_size(image.image_size));
  // With an alignment below a page, Windows maps the file as it is.
  if (image.section_alignment < smallest_page) return std::nullopt;
  uint64_t next = align_up(image.headers_size, image.section_alignment);
  for (const Section& section : image.sections) {
    if (section.address != next)
      return fmt::format("has a section at address {:#x}, but what is before it ends at {:#x}", section.address, next);
    next = align_up(section.address + section.memory_size(), image.section_alignment);
  }
  if (align_up(image.image_size, image.section_alignment) >= next) return std::nullopt;
  return fmt::format("has sections up to address {:#x}, but a SizeOfImage of {:#x}", next, image.image_size);
}

std::vector<HeaderFault> header_faults(const Image& image, const LoadTerms& terms) {
  constexpr uint16_t relocations_stripped = 0x1;
  constexpr uint16_t executable_image = 0x2;
  constexpr uint16_t dynamic_base = 0x40;
  std::vector<HeaderFault> faults;
  if ((image.flags & executable_image) == 0) faults.push_back({"is not marked as an executable image"});
  if (image.is_64_bit == (image.machine == machine_x86))
    faults.push_back({fmt::format("has a {}-bit header for another machine", image.is_64_bit ? 64 : 32)});
  if (const auto fault = layout_fault(image)) faults.push_back({*fault});
  if (terms.demands_signature && image.directory(Table::certificates).size == 0)
    faults.push_back({"was linked with /INTEGRITYCHECK, and has no signature"});
  if (image.machine == machine_arm64 && !terms.managed && (image.dll_flags & dynamic_base) == 0) {
    faults.push_back({"is for ARM64, and was linked without /DYNAMICBASE"});
  } else if (image.is_dll && (image.flags & relocations_stripped) != 0) {
    faults.push_back({"was linked with /FIXED, and its one address can be taken", false});
  }
  return faults;
}

}  // namespace

LoadTerms load_terms(Image& image) {
  constexpr uint64_t msvc_since_2015 = 14;
  const uint64_t linker = image.file.uint(image.optional_header + 2, 2, "the linker's version");
  LoadTerms terms{.linker_version = version_from(linker & 0xff, linker >> 8),
                  .managed = image.directory(Table::clr).address != 0,
                  .demands_signature = (image.dll_flags & dll_force_integrity) != 0};
  if (image.is_dll && (linker & 0xff) == msvc_since_2015) terms.file_version = file_version(image);
  if (const auto field = image.load_flags()) terms.search_flags = image.file.uint(*field, 2, "DependentLoadFlags");
  terms.header_faults = header_faults(image, terms);
  return terms;
}

}  // namespace wheelyard::binary::pe
