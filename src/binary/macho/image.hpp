#pragma once

// The layout of a Mach-O file: its slices, and each one's load commands and segments.

#include <optional>
#include <vector>

#include "base/bytes.hpp"

namespace wheelyard::binary::macho {

inline constexpr uint32_t cpu_x86 = 7;
inline constexpr uint32_t cpu_x86_64 = 0x01000007;
inline constexpr uint32_t cpu_arm64 = 0x0100000c;

inline constexpr uint32_t file_program = 2;
inline constexpr uint32_t file_dylib = 6;
inline constexpr uint32_t file_bundle = 8;

inline constexpr uint32_t lc_segment = 0x1;
inline constexpr uint32_t lc_symtab = 0x2;
inline constexpr uint32_t lc_dysymtab = 0xb;
inline constexpr uint32_t lc_load_dylib = 0xc;
inline constexpr uint32_t lc_id_dylib = 0xd;
inline constexpr uint32_t lc_segment_64 = 0x19;
inline constexpr uint32_t lc_uuid = 0x1b;
inline constexpr uint32_t lc_code_signature = 0x1d;
inline constexpr uint32_t lc_lazy_load_dylib = 0x20;
inline constexpr uint32_t lc_dyld_info = 0x22;
inline constexpr uint32_t lc_version_min_macosx = 0x24;
inline constexpr uint32_t lc_version_min_iphoneos = 0x25;
inline constexpr uint32_t lc_function_starts = 0x26;
inline constexpr uint32_t lc_build_version = 0x32;
inline constexpr uint32_t lc_load_weak_dylib = 0x80000018;
inline constexpr uint32_t lc_rpath = 0x8000001c;
inline constexpr uint32_t lc_reexport_dylib = 0x8000001f;
inline constexpr uint32_t lc_dyld_info_only = 0x80000022;
inline constexpr uint32_t lc_load_upward_dylib = 0x80000023;
inline constexpr uint32_t lc_dyld_exports_trie = 0x80000033;
inline constexpr uint32_t lc_dyld_chained_fixups = 0x80000034;

bool has_magic(std::string_view head);

struct Slice {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
  uint64_t entry_offset = 0;  // where the universal header has its offset and size; 0 in a thin file
  size_t field_width = 4;
};

// In the order of their offsets; a thin file is one slice.
std::vector<Slice> slices_of(const ByteSource& source);

struct Command {
  std::string bytes;

  uint32_t kind() const { return field(0); }
  uint64_t field(uint64_t offset, size_t width = 4) const;
  void set(uint64_t offset, uint64_t value, size_t width = 4);
  // The path of a command that names a library or a search path.
  std::string path() const;
  bool loads_library() const;
};

struct Segment {
  std::string name;
  size_t command = 0;  // its index
  uint64_t address = 0;
  uint64_t memory_size = 0;
  uint64_t offset = 0;
  uint64_t file_size = 0;
  uint32_t protection = 0;  // at the start
  uint32_t flags = 0;
};

// The header, load commands and segments of one slice.
struct Image {
  // Nothing for a slice that is not little-endian Mach-O, such as a static library or PowerPC code.
  static std::optional<Image> parse(const ByteSource& slice);

  const Command* find(uint32_t kind) const;
  const Segment* segment(std::string_view name) const;
  bool loadable() const { return type == file_program || type == file_dylib || type == file_bundle; }
  uint64_t page_size() const { return cpu == cpu_arm64 ? 16384 : 4096; }
  size_t word() const { return is_64_bit ? 8 : 4; }

  bool is_64_bit = false;
  uint32_t cpu = 0;
  uint32_t subtype = 0;
  uint32_t type = 0;
  uint32_t flags = 0;
  std::string header;
  uint64_t commands_end = 0;
  uint64_t content_start = 0;  // the first byte that a section or a later segment holds
  std::vector<Command> commands;
  std::vector<Segment> segments;
  std::vector<std::pair<uint64_t, uint64_t>> code;  // the address and size of each section of instructions
};

}  // namespace wheelyard::binary::macho
