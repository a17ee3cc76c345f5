#include "binary/macho/load_terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wheelyard::binary::macho {
namespace {

constexpr uint64_t system_macos = 1;
constexpr uint64_t system_ios = 2;

// The version of the SDK for each system that the slice is built for. A library may be for both macOS and Catalyst.
std::map<uint64_t, uint64_t> sdks_of(const Image& image) {
  std::map<uint64_t, uint64_t> sdks;
  for (const Command& command : image.commands) {
    if (command.kind() == lc_version_min_macosx) sdks[system_macos] = command.field(12);
    if (command.kind() == lc_version_min_iphoneos) sdks[system_ios] = command.field(12);
    if (command.kind() == lc_build_version) sdks[command.field(8)] = command.field(16);
  }
  return sdks;
}

std::string system_name(uint64_t system) {
  const std::map<uint64_t, std::string> names = {
      {2, "iOS"}, {3, "tvOS"}, {4, "watchOS"}, {6, "Mac Catalyst"}, {7, "the iOS simulator"}, {11, "visionOS"}};
  return value_or(names, system, fmt::format("Apple's platform {}", system));
}

// Apple adds a check to dyld only for binaries from the SDKs that follow it, so that older ones keep loading.
class Inspection {
 public:
  Inspection(const Image& image, uint64_t sdk) : image_(image), sdk_(sdk) {}

  std::vector<HeaderFault> run(const Slice& slice) {
    if (slice.offset % image_.page_size() != 0)
      refuse(fmt::format("has a slice at offset {:#x}, which is not the start of a page", slice.offset));
    inspect_names();
    inspect_segments();
    inspect_tables();
    // The kernel maps a program, and dyld did not check those before macOS 26.
    const bool is_checked = image_.type != file_program || sdk_is_at_least(26);
    for (HeaderFault& fault : faults_) fault.refused = fault.refused && is_checked;
    return std::move(faults_);
  }

 private:
  bool sdk_is_at_least(uint64_t first, uint64_t second = 0) const { return sdk_ >= ((first << 16) | (second << 8)); }
  void refuse(std::string text) { faults_.push_back({std::move(text)}); }

  void inspect_names() {
    const auto names = std::ranges::count(image_.commands, lc_id_dylib, &Command::kind);
    if (image_.type == file_dylib && names != 1) refuse(fmt::format("is a dylib with {} install names", names));
    if (image_.type != file_dylib && names != 0) refuse("has an install name, but is not a dylib");
    const auto uuids = std::ranges::count(image_.commands, lc_uuid, &Command::kind);
    if (uuids == 0 && sdk_is_at_least(26)) refuse("has no LC_UUID");

    std::multiset<std::string> libraries;
    for (const Command& command : image_.commands) {
      if (command.loads_library() && libraries.count(*libraries.insert(command.path())) == 2)
        faults_.push_back({"links to " + command.path() + " twice", sdk_is_at_least(15)});
    }
    if (libraries.empty() && image_.type != file_program && sdk_is_at_least(15, 4))
      refuse("links to no library, not even libSystem");
  }

  void inspect_segments() {
    constexpr uint32_t lc_segment_split_info = 0x1e;  // marks a dylib for the shared cache
    constexpr uint32_t read_and_execute = 5;
    constexpr uint32_t read_only_after_fixups = 0x10;
    // A segment that takes no memory, such as Go's __DWARF, is not mapped.
    std::vector<Segment> segments = filtered(image_.segments, &Segment::memory_size);
    std::ranges::stable_sort(segments, {}, &Segment::address);
    if (image_.segment("__TEXT") == nullptr) refuse("has no __TEXT segment");
    const Segment* previous = nullptr;
    for (const Segment& segment : segments) {
      if (segment.file_size > segment.memory_size)
        refuse("has a segment " + segment.name + " that is larger in the file than in memory");
      if (segment.file_size > 0 && (segment.offset | segment.address) % image_.page_size() != 0)
        refuse(fmt::format("has segments that do not start on pages of {} KiB", image_.page_size() >> 10));
      if (previous != nullptr && segment.address - previous->address < previous->memory_size)
        refuse(fmt::format("has segments {} and {} that overlap", previous->name, segment.name));
      if (segment.name == "__TEXT" && segment.protection != read_and_execute && sdk_is_at_least(10, 15))
        refuse("has a __TEXT segment whose permissions are not r-x");
      if (segment.name == "__DATA_CONST" && (segment.flags & read_only_after_fixups) == 0 && sdk_is_at_least(15, 4) &&
          image_.find(lc_segment_split_info) == nullptr)
        faults_.push_back({"has a __DATA_CONST segment without the flag SG_READ_ONLY", sdk_is_at_least(26)});
      // One fault of the layout usually shows in every segment after it.
      if (faults_.size() > 1 && faults_.back().text == faults_[faults_.size() - 2].text) faults_.pop_back();
      previous = &segment;
    }
  }

  // Tools that strip or edit a file rewrite these tables, and may leave them out of place.
  void inspect_tables() {
    for (const Command& command : image_.commands) {
      const uint32_t kind = command.kind();
      if (kind == lc_symtab) {
        inspect_table("symbol table", command.field(8), command.field(12) * (8 + image_.word()), true);
        inspect_table("string table", command.field(16), command.field(20), false);
      } else if (kind == lc_dyld_info || kind == lc_dyld_info_only) {
        for (uint64_t at = 8; at <= 40; at += 8)
          inspect_table(at == 40 ? "export trie" : "fixup table", command.field(at), command.field(at + 4), true);
      } else if (kind == lc_dyld_chained_fixups || kind == lc_dyld_exports_trie || kind == lc_function_starts) {
        const char* name = kind == lc_dyld_exports_trie ? "export trie"
                           : kind == lc_function_starts ? "table of functions"
                                                        : "fixup table";
        inspect_table(name, command.field(8), command.field(12), true);
      }
    }
  }

  void inspect_table(std::string_view name, uint64_t offset, uint64_t size, bool aligned) {
    if (size == 0) return;
    const Segment* home = image_.segment("__LINKEDIT");
    if (home == nullptr || offset < home->offset || offset + size > home->offset + home->file_size) {
      refuse(fmt::format("has its {} outside __LINKEDIT", name));
    } else if (aligned && offset % image_.word() != 0 && sdk_is_at_least(10, 14)) {
      refuse(fmt::format("has its {} at offset {:#x}, which is not a multiple of {}", name, offset, image_.word()));
    }
  }

  const Image& image_;
  uint64_t sdk_;
  std::vector<HeaderFault> faults_;
};

}  // namespace

LoadTerms load_terms(const Image& image, const Slice& slice) {
  LoadTerms terms;
  const std::map<uint64_t, uint64_t> sdks = sdks_of(image);
  if (!sdks.empty() && !sdks.contains(system_macos)) terms.other_system = system_name(sdks.begin()->first);
  if (terms.other_system.empty()) terms.header_faults = Inspection(image, value_or(sdks, system_macos)).run(slice);
  for (const Command& command : image.commands) {
    if (command.kind() == lc_id_dylib) terms.compatibility_version = command.field(20);
    if (command.loads_library()) terms.needed_versions[command.path()] = command.field(20);
  }
  return terms;
}

}  // namespace wheelyard::binary::macho
